# lit -v examples/lit

import os
import tempfile

import lit.formats

# lit defines these two before it runs this file.
config = globals()["config"]
lit_config = globals()["lit_config"]

config.name = "mlird-example"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(tempfile.gettempdir(), f"mlird-example-{os.getuid()}")

# A suite finds its tools on the PATH, or by substitution. This one does both.
tools = lit_config.params.get("llvm_bin", "/usr/lib/llvm-22/bin")
config.environment["PATH"] = tools + os.pathsep + config.environment["PATH"]
config.substitutions.append(("%translate", os.path.join(tools, "mlir-translate")))

# All that an existing suite has to add. For an installed mlird, the file is in
# PREFIX/share/mlird/lit.
lit_config.load_config(config, f"{config.test_source_root}/../../share/lit/mlird.cfg.py")
