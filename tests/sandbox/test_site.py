import os
import subprocess
import time

from shadow_oracle.config.settings import load_settings
from shadow_oracle.model.cell import Binary
from shadow_oracle.sandbox.filetree import STAGED_AT
from shadow_oracle.sandbox.site import Scratch, Site


def test_a_file_is_seen_in_a_reused_folder_whose_time_was_set_back(tmp_path):
    scratch = Scratch(Binary("true", ("/bin/true",), ""), load_settings(str(tmp_path), None))
    try:
        for wait in (0, 0.06):  # before and after the folder's stamp is trusted
            site = Site(scratch)
            time.sleep(wait)
            site.close()
            site = Site(scratch)
            assert site.is_empty()
            os.mkfifo(f"{site.work}/unpacked")
            os.utime(site.work, STAGED_AT)
            assert not site.is_empty()
            site.close()
        assert os.listdir(Site(scratch).work) == []
    finally:
        scratch.remove()


def test_closing_a_site_outside_a_worker_ends_none_of_the_callers_processes(tmp_path):
    scratch = Scratch(Binary("true", ("/bin/true",), ""), load_settings(str(tmp_path), None))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as own:
        Site(scratch).close()
        scratch.remove()
        assert own.poll() is None
