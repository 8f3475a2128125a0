import pytest


@pytest.fixture
def stalling(workspace):
    """Arguments for a grid whose method `stall` waits for as long as the file `hold` exists.

    A waiting worker leaves its process id in the name of a file.
    """
    workspace.write("helper.py", "PAUSE = 0.05")
    plugin = workspace.plugin(f"""
        from helper import PAUSE

        class Stall(Method):
            name = "stall"

            def objective(self, trainer):
                folder = Path({str(workspace.folder)!r})
                while (folder / "hold").exists():
                    (folder / f"{{os.getpid()}}.pid").touch()
                    time.sleep(PAUSE)
                return super().objective(trainer)
    """)
    workspace.write("hold", "")
    yield [*plugin, "--method=stall", "--method=baseline", "--method=dn-hard:warmup=2"]
    (workspace.folder / "hold").unlink(missing_ok=True)
