import subprocess
import sys
from pathlib import Path

from cutaway import Options


def test_the_openapi_file_describes_every_option_and_refusal(client):
    route = client.get("/openapi.json").json()["paths"]["/remove-background"]["post"]
    form = route["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    assert {*form, *(parameter["name"] for parameter in route["parameters"])} == {
        "file",
        *Options.model_fields,
    }
    assert all(parameter["description"] for parameter in route["parameters"])
    assert {"200", "413", "415", "422", "429"} <= set(route["responses"])


def test_schemathesis_finds_no_server_error(client, tmp_path):
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{client.base_url}/openapi.json",
    ]
    flags = [
        "--checks=not_a_server_error",
        "--phases=coverage,fuzzing",
        "--max-examples=25",
        "--seed=1",
    ]
    done = subprocess.run(
        [*command, *flags], cwd=tmp_path, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stdout
    counts = client.get("/metrics").text
    assert 'route="/remove-background",status="4' in counts
    assert 'status="5' not in counts
