import numpy as np
import pytest
from ase.build import bulk, molecule
from ase.calculators.calculator import PropertyNotImplementedError
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from ase.filters import FrechetCellFilter
from ase.optimize import BFGS
from numpy.testing import assert_allclose

from deepwell.calculator import DP
from support import water


def test_a_sheared_crystal_relaxes_to_a_cube(copper):
    atoms = bulk("Cu", cubic=True, a=3.65)
    atoms.set_cell(atoms.cell @ [[1, 0, 0], [0.05, 1, 0], [-0.03, 0.04, 1]], scale_atoms=True)
    atoms.rattle(0.02, seed=1)
    atoms.calc = DP(copper)
    assert np.abs(atoms.get_stress()).max() > 0.01
    assert_allclose(atoms.get_stress(), calculate_numerical_stress(atoms, 1e-5), atol=1e-7)

    assert BFGS(FrechetCellFilter(atoms), logfile=None).run(fmax=1e-4, steps=200)
    assert np.abs(atoms.get_stress()).max() < 1e-4
    assert_allclose(atoms.cell.angles(), 90, atol=0.05)
    assert_allclose(atoms.cell.lengths(), 3.59, atol=0.02)


@pytest.mark.parametrize("name", ["se_e2_a", "dpa3"])
@pytest.mark.parametrize("pbc", [(True, True, True), (True, False, True)])
def test_forces_and_stress_equal_finite_differences(models, name, pbc):
    atoms = water(sheared=True)
    atoms.pbc = pbc
    atoms.calc = DP(model=models[name])
    assert_allclose(atoms.get_stress(), calculate_numerical_stress(atoms, 1e-5), atol=1e-7)
    assert_allclose(
        atoms.get_forces()[:2], calculate_numerical_forces(atoms, 1e-4, iatoms=[0, 1]), atol=1e-6
    )
    assert_allclose(atoms.get_stresses().sum(axis=0), atoms.get_stress(), atol=1e-12)
    assert atoms.get_potential_energies().sum() == pytest.approx(atoms.get_potential_energy())


def test_a_slab_does_not_see_its_images_across_the_open_side(models):
    slab = water()
    slab.pbc = (True, True, False)
    padded = slab.copy()
    padded.cell[2, 2] += 20
    padded.pbc = True
    calculator = DP(models["se_e2_a"])
    energy = calculator.get_potential_energy(slab)
    assert calculator.get_potential_energy(padded) == pytest.approx(energy, abs=1e-8)
    assert abs(calculator.get_potential_energy(water()) - energy) > 1e-3
    slab.cell[2] = 0
    assert calculator.get_potential_energy(slab) == pytest.approx(energy, abs=1e-8)


def test_a_new_parameter_gives_a_new_result(model_with_parameters):
    atoms = molecule("H2O", calculator=DP(model_with_parameters))
    atoms.info = {"fparam": [100], "aparam": [0.1]}
    first = atoms.get_potential_energy()
    atoms.info["fparam"][0] = 500
    assert abs(atoms.get_potential_energy() - first) > 1e-4


def test_what_the_model_cannot_give_is_refused(models):
    with pytest.raises(PropertyNotImplementedError):
        molecule("H2O", calculator=DP(models["se_e2_a"])).get_stress()
    with pytest.raises(ValueError, match="lacks C"):
        molecule("CH4", calculator=DP(models["se_e2_a"])).get_potential_energy()
