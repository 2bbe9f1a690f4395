import json
import subprocess
from pathlib import Path

import jsonschema
import pytest

from deepwell.programs import DEEPWELL

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.json"))


@pytest.fixture(scope="module")
def validator():
    command = [DEEPWELL, "doc-train-input", "--out-type", "json_schema"]
    schema = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_the_schema_accepts_each_shipped_input(validator, path):
    validator.validate(json.loads(path.read_text()))


@pytest.mark.parametrize("change", [{"rcut": "six"}, {"type": "se_e9"}])
def test_the_schema_knows_the_options_of_a_descriptor(validator, change):
    config = json.loads(CONFIGS[0].read_text())
    config["model"]["descriptor"] |= change
    assert not validator.is_valid(config)
