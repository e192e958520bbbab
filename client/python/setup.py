"""Compiles the repository's .proto files into the package."""

import subprocess
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithApi(build_py):
    def run(self) -> None:
        super().run()
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I../../proto", "--include_imports"]
        target = Path(self.build_lib, "somkit", "api.binpb")
        subprocess.check_call(
            [*protoc, f"--descriptor_set_out={target}", "somkit/v1/services.proto"]
        )


setup(cmdclass={"build_py": BuildWithApi})
