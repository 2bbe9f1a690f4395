import json
import socket
import struct
import subprocess
import tempfile
import uuid
from contextlib import contextmanager

import ase.io
import numpy as np
import pytest
from ase.calculators.socketio import SocketIOCalculator
from numpy.testing import assert_allclose

from deepwell.calculator import DP
from deepwell.programs import DEEPWELL
from support import PROGRAMS, run, water

INPUT = """<simulation verbosity='low' sockets_prefix='{prefix}'>
  <output prefix='out'>
    <properties stride='1'>
      [potential{{electronvolt}}, conserved{{electronvolt}}, virial_md{{ev/ang3}}]
    </properties>
    <trajectory filename='force' stride='1'>forces{{ev/ang}}</trajectory>
  </output>
  <total_steps>10</total_steps>
  <prng><seed>1</seed></prng>
  <ffsocket name='model' {server}<latency>1e-3</latency></ffsocket>
  <system>
    <initialize nbeads='{beads}'>
      <file mode='xyz' units='angstrom'>start.xyz</file>
      <cell mode='manual' units='angstrom'>{cell}</cell>
      <velocities mode='thermal' units='kelvin'>300</velocities>
    </initialize>
    <forces><force forcefield='model'/></forces>
    <ensemble><temperature units='kelvin'>300</temperature></ensemble>
    <motion mode='dynamics'>
      <dynamics mode='nve'><timestep units='femtosecond'>0.1</timestep></dynamics>
    </motion>
  </system>
</simulation>"""


@pytest.fixture
def prefix():
    """The path of a Unix socket has to be short."""
    with tempfile.TemporaryDirectory() as folder:
        yield f"{folder}/ipi_"


@pytest.fixture
def atoms(tmp_path):
    atoms = water(sheared=True)
    ase.io.write(tmp_path / "start.xyz", atoms, format="xyz")
    return atoms


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def in_background(*command, folder):
    with subprocess.Popen(
        list(map(str, command)), cwd=folder, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
            process.wait(60)
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("mode", "beads", "batch"), [("unix", 1, 1), ("inet", 4, 1), ("unix", 4, 2)]
)
def test_ipi_runs_a_triclinic_cell(models, atoms, prefix, tmp_path, mode, beads, batch):
    port = free_port()
    address = "water" if mode == "unix" else "127.0.0.1"
    server = f"mode='{mode}'><address>{address}</address><port>{port}</port>"
    server += f"<batch_size>{batch}</batch_size>"
    cell = atoms.cell.array.T.ravel().tolist()
    (tmp_path / "input.xml").write_text(
        INPUT.format(prefix=prefix, server=server, beads=beads, cell=cell)
    )
    where = ["-u", address] if mode == "unix" else ["--host", address, "-p", port]
    client = [DEEPWELL, "ipi", "-m", models["se_e2_a"], "-c", "start.xyz", *where]
    with in_background(*client, "--sockets-prefix", prefix, folder=tmp_path) as process:
        run(PROGRAMS / "i-pi", "input.xml", folder=tmp_path)
    assert process.returncode == 0

    # i-PI prints nine digits, of its forces six, and its constants have eight.
    table = np.loadtxt(tmp_path / "out.out")
    atoms.calc = DP(models["se_e2_a"])
    assert len(table) == 11
    assert table[0, 0] == pytest.approx(atoms.get_potential_energy(), rel=2e-7)
    virial = table[0, 2:] / beads
    assert_allclose(virial, -atoms.get_stress()[[0, 1, 2, 5, 4, 3]], rtol=1e-5, atol=1e-9)
    forces = np.loadtxt(tmp_path / "out.force_0.xyz", skiprows=2, max_rows=72, usecols=(1, 2, 3))
    assert_allclose(forces, atoms.get_forces(), rtol=1e-5, atol=1e-6)
    assert np.ptp(table[:, 1]) < 0.02 * np.ptp(table[:, 0])


def test_the_file_of_dp_ipi_serves_ase(models, atoms, tmp_path):
    text = (tmp_path / "start.xyz").read_text()
    (tmp_path / "conf.xyz").write_text(text.replace("\nO ", "\nOW ").replace("\nH ", "\nHW1 "))
    name = f"deepwell-test-{uuid.uuid4()}"
    config = {"verbose": False, "use_unix": True, "port": 31415, "host": name}
    config |= {"graph_file": str(models["dpa3"]), "coord_file": "conf.xyz"}
    (tmp_path / "water.json").write_text(json.dumps(config | {"atom_type": {"OW": 0, "HW1": 1}}))
    with (
        in_background(DEEPWELL, "ipi", "water.json", folder=tmp_path) as process,
        SocketIOCalculator(unixsocket=name, timeout=60) as calculator,
    ):
        served = [calculator.get_forces(atoms), calculator.get_stress(atoms)]
    assert process.returncode == 0
    atoms.calc = DP(models["dpa3"])
    assert_allclose(served[0], atoms.get_forces(), atol=1e-6)
    assert_allclose(served[1], atoms.get_stress(), atol=1e-8)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (b"POSDATA     " + bytes(144) + struct.pack("i", 2**31 - 1), "the XYZ file has 72"),
        (b"POSDATA     " + bytes(100), "connection to i-PI broke"),
        (b"INIT        " + struct.pack("2i", 0, -1), "cannot have -1 bytes"),
        (b"GETFORCE    ", "before it sent positions"),
        (b"GET / HTTP/1", "not in i-PI's protocol"),
    ],
    ids=["atoms", "cut off", "length", "order", "header"],
)
def test_a_broken_message_is_an_error(models, atoms, prefix, tmp_path, message, words):
    client = [DEEPWELL, "ipi", "-m", models["se_e2_a"], "-c", "start.xyz", "-u", "mock"]
    with (
        socket.create_server(prefix + "mock", family=socket.AF_UNIX) as server,
        in_background(*client, "--sockets-prefix", prefix, folder=tmp_path) as process,
    ):
        server.settimeout(60)
        with server.accept()[0] as connection:
            connection.sendall(message)
        assert words in process.stderr.read()
    assert process.returncode == 1


def test_a_missing_server_is_an_error(models, atoms, prefix, tmp_path):
    client = [DEEPWELL, "ipi", "-m", models["se_e2_a"], "-c", "start.xyz", "-u", "none"]
    log = run(*client, "--sockets-prefix", prefix, "--wait", 0, folder=tmp_path, fails=True)
    assert f"cannot reach i-PI at {prefix}none" in log
