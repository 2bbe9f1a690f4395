import os
import sys
from pathlib import Path

import numpy as np
import pytest
from ase import Atom, units
from numpy.testing import assert_allclose

import deepwell
from deepwell.programs import lammps_plugin_path
from simulation import Simulation
from support import (
    DPA3,
    Results,
    by_deepwell_test,
    run,
    shared_path,
    training_input,
    types_of,
    water,
)

MOVE = """
    velocity all create 600 1 loop geom
    timestep 0.0002
    fix move all nve
"""

on_ranks = pytest.mark.parametrize("ranks", [1, 2, 4])
with_models = pytest.mark.parametrize("name", ["se_e2_a", "dpa3"])


def pair(*arguments, names="O H"):
    return f"pair_style deepwell {' '.join(map(str, arguments))}\npair_coeff * * {names}\n"


def predicted(model, atoms, head=None, **inputs):
    model = deepwell.DeepPot(model, head=head)
    types = [model.get_type_map().index(symbol) for symbol in atoms.symbols]
    energy, forces, virial = model.eval(atoms.positions, atoms.cell.array, types, **inputs)
    return Results(energy.item(), forces[0], virial.reshape(3, 3))


def check_report(simulation, model, name="end"):
    atoms, results, _ = simulation.read(name)
    results.assert_equal(by_deepwell_test(model, atoms, simulation.folder))
    return atoms


@on_ranks
@with_models
@pytest.mark.parametrize("sheared", [False, True], ids=["orthogonal", "triclinic"])
def test_it_equals_deepwell_test_with_skins_of_0_and_2(models, tmp_path, name, ranks, sheared):
    simulation = Simulation(tmp_path, water(sheared), ranks)
    script = simulation.start() + pair(models[name]) + MOVE
    for skin in "02":
        script += f"neighbor {skin} bin\nrun 3\n" + simulation.report(skin)
    assert "atom types 1 = O, 2 = H" in simulation.run(script)
    for skin in "02":
        check_report(simulation, models[name], skin)


@pytest.mark.parametrize("ranks", [2, 4])
@with_models
def test_a_rank_may_have_no_atoms(models, tmp_path, name, ranks):
    atoms = water()
    atoms.cell[0, 0] = 52  # Of four ranks, two have atoms, one only ghosts and one nothing.
    atoms.positions[:, 0] += 7
    simulation = Simulation(tmp_path, atoms, ranks)
    script = simulation.start("processors * 1 1") + MOVE
    script += pair(models[name], models["other se_e2_a"], "out_freq 1 atomic")
    script += "compute stress all centroid/stress/atom NULL virial\n"
    script += "dump stress all custom 1 stress c_stress[*]\n"
    log = simulation.run(script + "run 2\n" + simulation.report())
    assert " 0 min" in next(line for line in log.splitlines() if line.startswith("Nlocal"))
    check_report(simulation, models[name])
    assert np.isfinite(np.loadtxt(tmp_path / "model_devi.out")).all()


@on_ranks
@with_models
def test_it_adds_to_bonds_and_kspace_and_sees_bonded_atoms(models, tmp_path, name, ranks):
    simulation = Simulation(tmp_path, water(sheared=True), ranks, molecular=True)
    script = ""
    # With k-space, LAMMPS marks bonded pairs in its lists. Without, it leaves them out.
    for coulomb, kspace in ("coul/long", "pppm 1e-3"), ("coul/cut", "none"):
        for model in "", f"deepwell {models[name]}":
            script += "clear\n" + simulation.start()
            script += f"""
                pair_style hybrid/overlay {coulomb} 5 {model}
                pair_coeff * * {coulomb}
                {model and "pair_coeff * * deepwell O H"}
                bond_style harmonic
                bond_coeff 1 2 1
                kspace_style {kspace}
                run 0
            """
            script += simulation.report(kspace[:4] + model[:4])
    simulation.run(script)
    expected = by_deepwell_test(models[name], simulation.atoms, tmp_path)
    for kspace in "pppm", "none":
        (simulation.read(kspace + "deep")[1] - simulation.read(kspace)[1]).assert_equal(expected)


@on_ranks
@with_models
def test_atoms_may_be_added_during_a_run(models, tmp_path, name, ranks):
    simulation = Simulation(tmp_path, water(), ranks)
    script = simulation.start() + MOVE
    script += pair(models[name], models["other se_e2_a"], "out_freq 1 atomic")
    script += """
        region box block 0 14 0 7 0 6.9
        fix add all deposit 3 2 2 7 region box near 1.2 attempt 200
        run 6
    """
    simulation.run(script + simulation.report())
    assert len(check_report(simulation, models[name])) == 75
    last_row = np.array((tmp_path / "model_devi.out").read_text().splitlines()[-1].split(), float)
    assert len(last_row) == 7 + 75
    assert np.isfinite(last_row).all()


@with_models
def test_nve_conserves_energy(models, tmp_path, name):
    simulation = Simulation(tmp_path, water(sheared=True), ranks=2)
    script = simulation.start() + pair(models[name]) + MOVE
    script += 'fix log all print 5 "$(pe:%.12g) $(etotal:%.12g)" file energies screen no\n'
    simulation.run(script + "neighbor 0.3 bin\nthermo_style custom step pe etotal\nrun 200\n")
    potential, total = np.loadtxt(tmp_path / "energies").T
    assert np.ptp(total) < 1e-3 * np.ptp(potential)


@pytest.mark.parametrize("name", ["dpa1", "dpa2", "dpa4", "zbl"])
def test_other_models_equal_deepwell_test_on_two_ranks(tmp_path, name):
    model = shared_path(f"reference/models/{name}/model.dp")
    atoms = water(sheared=True)
    simulation = Simulation(tmp_path, atoms, ranks=2)
    names = deepwell.DeepPot(model).get_type_map()[:2]
    simulation.run(
        simulation.start() + pair(model, names=" ".join(names)) + "run 0" + simulation.report()
    )
    atoms.symbols = np.take(names, types_of(atoms))
    simulation.read()[1].assert_equal(by_deepwell_test(model, atoms, tmp_path))


@with_models
def test_atomic_energies_and_virials_equal_those_of_python(models, tmp_path, name):
    simulation = Simulation(tmp_path, water(sheared=True), ranks=2)
    columns = "c_energy c_nine[*] c_six[*]"
    script = simulation.start() + pair(models[name])
    script += f"""
        compute energy all pe/atom
        compute nine all centroid/stress/atom NULL virial
        compute six all stress/atom NULL virial
        dump now all custom 1 now {columns}
        run 0
    """
    simulation.run(script + simulation.report(columns=columns))
    atoms, _, table = simulation.read()
    model = deepwell.DeepPot(models[name])
    *_, energies, virials = model.eval(atoms.positions, atoms.cell, types_of(atoms), atomic=True)
    assert_allclose(table[:, 0], energies.ravel(), rtol=0, atol=1e-8)
    # LAMMPS has xx yy zz xy xz yz yx zx zy, with the position's component first.
    virials = virials.reshape(-1, 3, 3)
    rows, columns = [0, 1, 2, 0, 0, 1, 1, 2, 2], [0, 1, 2, 1, 2, 2, 0, 0, 1]
    nine, six = np.split(-table[:, 1:] / 1.6021765e6, [9], axis=1)
    assert_allclose(nine, virials[:, columns, rows], atol=1e-8)
    assert_allclose(
        six, (virials + virials.swapaxes(1, 2))[:, rows[:6], columns[:6]] / 2, atol=1e-8
    )


@pytest.mark.parametrize("relative", [False, True])
def test_a_committee_reports_its_deviations(models, tmp_path, relative):
    simulation = Simulation(tmp_path, water(sheared=True), ranks=2)
    files = " ".join(map(str, models.values()))
    keywords = "out_freq 2 out_file devi atomic" + (" relative 0.5 relative_v 0.1" * relative)
    script = simulation.start() + f"pair_style deepmd {files} {keywords}\npair_coeff * *\n"
    simulation.run(script + MOVE + "run 4" + simulation.report())
    atoms = check_report(simulation, models["se_e2_a"])

    each = [predicted(model, atoms) for model in models.values()]
    forces = np.array([results.forces for results in each])
    virials = np.array([results.virial for results in each]) / len(atoms)
    by_atom = np.linalg.norm(forces.std(axis=0), axis=1)
    by_component = virials.std(axis=0)
    if relative:
        by_atom /= np.linalg.norm(forces.mean(axis=0), axis=1) + 0.5
        by_component /= np.linalg.norm(virials.mean(axis=0)) + 0.1
    row = [4, by_component.max(), by_component.min(), np.linalg.norm(by_component) / 3]
    row += [by_atom.max(), by_atom.min(), by_atom.mean(), *by_atom]
    table = np.loadtxt(tmp_path / "devi")
    assert table[:, 0].tolist() == [0, 2, 4]
    assert_allclose(table[-1], row, rtol=1e-6)


def test_deviations_are_never_nan(models, tmp_path):
    """Twin models of a lone atom, and then of none, divide nothing by nothing."""
    simulation = Simulation(tmp_path, water()[:1], ranks=2)
    script = simulation.start() + pair(*[models["dpa3"]] * 2, "out_freq 1 relative 0 relative_v 0")
    simulation.run(script + "run 0\ndelete_atoms group all\nrun 0")
    assert np.loadtxt(tmp_path / "model_devi.out").tolist() == [[0] * 7] * 2


def test_a_restart_continues_the_trajectory_and_the_deviations(models, tmp_path):
    simulation = Simulation(tmp_path, water(), ranks=2)
    style = pair(*models.values(), "out_freq 2")
    simulation.run(simulation.start() + style + MOVE + "restart 4 saved\nrun 6")
    whole = np.loadtxt(tmp_path / "model_devi.out")
    simulation.run(f"read_restart saved.4\n{style}fix move all nve\nrun 6 upto")
    assert_allclose(np.loadtxt(tmp_path / "model_devi.out"), whole, rtol=1e-5)
    assert (tmp_path / "model_devi.out").read_text().count("#") == 1


def test_a_minimization_leaves_one_row_for_each_step(models, tmp_path):
    simulation = Simulation(tmp_path, water())
    simulation.run(simulation.start() + pair(*models.values(), "out_freq 1") + "minimize 0 0 3 99")
    assert np.loadtxt(tmp_path / "model_devi.out")[:, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("style", "energy", "length", "mass"),
    [  # The sizes of each style's units, in eV, Å and daltons.
        ("real", units.kcal / units.mol, 1, 1),
        ("si", units.J, 1e10, units.kg),
        ("cgs", 1e-7 * units.J, 1e8, 1e-3 * units.kg),
        ("electron", units.Hartree, units.Bohr, 1),
        ("micro", 1e-15 * units.J, 1e4, 1e-15 * units.kg),
        ("nano", 1e-21 * units.J, 10, 1e-21 * units.kg),
    ],
)
def test_unit_styles_are_converted(models, tmp_path, style, energy, length, mass):
    masses = [16 / mass, 1 / mass]
    simulation = Simulation(tmp_path, water(), masses=masses, units=style, angstrom=1 / length)
    script = simulation.start() + pair(models["se_e2_a"], names="") + f"neighbor {1 / length} bin\n"
    simulation.run(script + "run 0" + simulation.report())
    atoms, results, _ = simulation.read()
    expected = predicted(models["se_e2_a"], atoms)
    # ASE's constants are those of 2014.
    assert results.energy * energy == pytest.approx(expected.energy, rel=1e-7)
    assert_allclose(results.forces * energy / length, expected.forces, atol=1e-6)
    assert_allclose(results.virial * energy, expected.virial, atol=1e-5)


@with_models
def test_null_types_are_left_to_another_style(models, tmp_path, name):
    atoms = water()
    atoms.append(Atom("Ar", (7.2, 3, 3)))
    simulation = Simulation(tmp_path, atoms, ranks=2, masses=[16, 1, 40])
    script = simulation.start()
    script += f"""
        pair_style hybrid deepwell {models[name]} zero 5
        pair_coeff * * deepwell O H NULL
        pair_coeff * 3 zero
        run 0
    """
    script += simulation.report("hybrid") + pair(models[name], names="O H NULL")
    simulation.run(script + "run 0" + simulation.report("alone"))
    expected = predicted(models[name], atoms[:-1])
    expected.forces = np.vstack([expected.forces, [0, 0, 0]])
    for report in "hybrid", "alone":
        simulation.read(report)[1].assert_equal(expected)


def test_parameters_come_from_constants_computes_and_fixes(model_with_parameters, tmp_path):
    model = model_with_parameters
    simulation = Simulation(tmp_path, water(), ranks=2)
    script = simulation.start() + MOVE
    script += """
        compute heat all temp
        compute own all ke/atom
        variable level equal 250
        fix level all ave/time 1 1 1 v_level
    """
    for report, keywords in {
        "computes": "fparam_from_compute heat aparam_from_compute own",
        "constants": "fparam 100 aparam 0.1",
        "fix": "fparam_from_fix level aparam 0.1",
    }.items():
        script += pair(model, keywords) + "run 0" + simulation.report(report, "c_own")
    simulation.run(script)
    atoms, results, kinetic = simulation.read("computes")
    results.assert_equal(predicted(model, atoms, fparam=600, aparam=kinetic))
    simulation.read("constants")[1].assert_equal(predicted(model, atoms, fparam=100, aparam=0.1))
    simulation.read("fix")[1].assert_equal(predicted(model, atoms, fparam=250, aparam=0.1))


def test_a_head_and_a_charge_are_passed_on(trained, tmp_path):
    charged = trained(training_input(DPA3 | {"add_chg_spin_ebd": True, "default_chg_spin": [0, 1]}))
    heads = shared_path("reference/models/dpa3_multitask/model.pt")
    simulation = Simulation(tmp_path, water())
    script = simulation.start() + pair(charged, "charge_spin -1 2") + "run 0"
    script += simulation.report("charged") + pair(heads, "head second") + "run 0"
    simulation.run(script + simulation.report("head"))
    atoms, results, _ = simulation.read("charged")
    results.assert_equal(predicted(charged, atoms, charge_spin=[-1, 2]))
    assert abs(results.energy - predicted(charged, atoms).energy) > 1e-3
    simulation.read("head")[1].assert_equal(predicted(heads, atoms, head="second"))


def test_tiled_domains_and_threads_change_nothing(models, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    simulation = Simulation(tmp_path, water(), ranks=3)
    script = simulation.start("comm_style tiled") + pair(models["dpa3"]) + "balance 0.9 rcb\n"
    simulation.run(script + "run 0" + simulation.report())
    check_report(simulation, models["dpa3"])


def test_excluded_pairs_split_the_system(models, tmp_path):
    atoms = water()
    simulation = Simulation(tmp_path, atoms)
    script = simulation.start() + pair(models["se_e2_a"])
    script += "group a id 1:36\ngroup b id 37:72\nneigh_modify exclude group a b\n"
    simulation.run(script + "run 0" + simulation.report())
    parts = [predicted(models["se_e2_a"], part).forces for part in (atoms[:36], atoms[36:])]
    assert_allclose(simulation.read()[1].forces, np.vstack(parts), atol=1e-8)


def test_kspace_takes_the_model_for_its_short_range_part(models, tmp_path):
    simulation = Simulation(tmp_path, water(), molecular=True)
    script = simulation.start() + pair(models["se_e2_a"]) + "bond_style zero\nbond_coeff 1\n"
    script += "kspace_style ewald 1e-4\nthermo_style custom evdwl elong\nrun 0\n"
    simulation.run(script + 'print "$(evdwl:%.17g) $(elong)" file parts')
    short, long = np.loadtxt(tmp_path / "parts")
    assert short == pytest.approx(predicted(models["se_e2_a"], water()).energy, abs=1e-8)
    assert abs(long) > 1


def test_fix_adapt_and_hybrid_scaled_scale_the_model(models, tmp_path):
    simulation = Simulation(tmp_path, water())
    script = simulation.start() + pair(models["se_e2_a"])
    script += "variable half equal 0.5\nfix half all adapt 1 pair deepwell scale * * v_half\n"
    script += "run 0" + simulation.report("adapted") + "unfix half\n"
    script += f"pair_style hybrid/scaled 0.5 deepwell {models['se_e2_a']}\n"
    simulation.run(script + "pair_coeff * * deepwell O H\nrun 0" + simulation.report("scaled"))
    for report in "adapted", "scaled":
        atoms, half, _ = simulation.read(report)
        (predicted(models["se_e2_a"], atoms) - half).assert_equal(half)


def test_masses_of_other_elements_stop_a_run_unless_the_types_are_named(models, tmp_path):
    simulation = Simulation(tmp_path, water(), masses=[2, 16])
    log = simulation.run(simulation.start() + pair(models["dpa3"], names="") + "run 0", fails=True)
    assert "atom type 2 is H by its position in the model, but has the mass of O" in log
    simulation.run(simulation.start() + pair(models["dpa3"]) + "run 0")
    simulation.masses = [16, 2]  # Heavy water.
    simulation.run(simulation.start() + pair(models["dpa3"], names="") + "run 0")


@pytest.mark.parametrize(
    ("keywords", "names", "words"),
    [
        ("", "O C", "has no type C, only O H"),
        ("", "O", "there are 2 atom types, but pair_coeff names 1"),
        ("out_frequency 10", "O H", "there is no model or checkpoint out_frequency"),
        ("out_freq -1", "O H", "out_freq takes a whole number from 0"),
        ("atomic 3", "O H", "'3' is not a keyword"),
        ("fparam 1", "O H", "takes 0 number(s) of fparam, but is given 1"),
        ("fparam_from_compute none", "O H", "there is no compute none"),
        ("device gpu", "O H", "not auto, cpu, cuda or cuda:N"),
        ("ttm electrons", "O H", "ttm is not implemented"),
    ],
)
def test_bad_input_is_named(models, tmp_path, keywords, names, words):
    simulation = Simulation(tmp_path, water())
    script = simulation.start() + pair(models["se_e2_a"], keywords, names=names) + "run 0"
    assert words in simulation.run(script, fails=True)


def test_another_release_of_lammps_is_told_of_the_mismatch(tmp_path, monkeypatch):
    monkeypatch.setenv("LAMMPS_PLUGIN_PATH", lammps_plugin_path())
    monkeypatch.setenv("PYTHONPATH", str(Path(sys.prefix, "other-lammps")), prepend=os.pathsep)
    (tmp_path / "input").write_text("pair_style deepwell model.dw")
    lmp = [sys.executable, "-c", "from lammps.executable import lmp; lmp()"]
    log = run(*lmp, "-in", "input", folder=tmp_path, fails=True)
    assert "it was built for LAMMPS 20250722" in log
    assert "Unrecognized pair style" in log
