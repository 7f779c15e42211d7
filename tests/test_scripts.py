import os
import subprocess

from support import ROOT, metric, opened, saved, scene, wait_for


def start(client, name, *words, cwd):
    environment = os.environ | {"CUTAWAY_URL": str(client.base_url), "CUTAWAY_API_KEY": "key"}
    return subprocess.Popen(
        [ROOT / "docs/scripts" / name, *words],
        cwd=cwd,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_the_folder_script_retries_when_busy_and_reports_bad_files(serve, runtime, tmp_path):
    client = serve(queue_requests=1, api_keys="key")
    client.headers["X-API-Key"] = "key"
    (tmp_path / "in/a b").mkdir(parents=True)
    names = ["1.jpg", "1.png", "a b/$(x);'.jpg"]
    for name in names:
        (tmp_path / "in" / name).write_bytes(saved(scene()))
    (tmp_path / "in/bad.jpg").write_text("%PDF")
    runtime.open.clear()
    with start(client, "folder.sh", "in", "out", "crop=true&format=webp", cwd=tmp_path) as script:
        wait_for(
            lambda: metric(client, 'cutaway_requests_total{route="/remove-background",status="429"')
        )
        runtime.open.set()
        said = script.communicate(timeout=120)[1]
    assert script.returncode
    assert "The file is a PDF" in said
    results = {
        str(path.relative_to(tmp_path / "out")): opened(path.read_bytes()).shape[:2]
        for path in (tmp_path / "out").rglob("*.*")
    }
    assert results == {f"{name}.webp": (75, 100) for name in names}
