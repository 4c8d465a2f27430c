# Makes a lit suite run mlir-opt and mlir-translate through mlird's drop-ins. At the end of the
# suite's lit.cfg.py, write:
#
#   lit_config.load_config(config, "/usr/share/mlird/lit/mlird.cfg.py")
#
# `lit --param mlird=0` then runs the stock tools, and `--param mlird_bin=FOLDER` says where the
# drop-ins are.

import atexit
import os
import re
import shutil
import tempfile

# lit defines these two before it runs this file.
config = globals()["config"]
lit_config = globals()["lit_config"]

DROP_INS = {"mlir-opt": "mlird-opt", "mlir-translate": "mlird-translate"}
LINKS_PREFIX = "mlird-lit-"
PATH_VARIABLES = [f"MLIRD_{end}" for end in ("HOME", "TOKEN_FILE", "TLS_CA", "TLS_CERT", "TLS_KEY")]


def find_drop_in(name: str) -> str:
    here = os.path.dirname(os.path.realpath(__file__))
    installed, checkout = f"{here}/../../../bin", f"{here}/../../build/bin"
    folders = lit_config.params.get("mlird_bin") or os.pathsep.join(
        [installed, checkout, os.environ.get("PATH", "")]
    )
    program = shutil.which(name, path=folders)
    if not program:
        lit_config.fatal(f"{name} is not in {folders}; give --param mlird_bin=FOLDER")
    return os.path.realpath(str(program))


def folder_of_links(path: str) -> str:
    """A folder with the drop-ins under the stock names, which a tool quotes in its messages."""
    for folder in path.split(os.pathsep):
        if os.path.basename(folder).startswith(LINKS_PREFIX):
            return folder
    folder = tempfile.mkdtemp(prefix=LINKS_PREFIX)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for stock, drop_in in DROP_INS.items():
        for suffix in ("", "-22"):
            os.symlink(find_drop_in(drop_in), os.path.join(folder, stock + suffix))
    return folder


def to_link(match: re.Match[str], links: str) -> str:
    """A folder that only has a tool's name, such as test/mlir-opt, stays as it is."""
    return os.path.join(links, match[1]) if os.path.isfile(match[0]) else match[0]


def use_drop_ins() -> None:
    path = config.environment.get("PATH", "")
    links = folder_of_links(path)
    config.environment["PATH"] = links + os.pathsep + path

    # Suites in LLVM's style replace a tool's name with its whole path, which may be in quotes.
    tool = r"/((?:mlir-opt|mlir-translate)(?:-22)?)(?![\w./-])"
    stock_path = re.compile(rf"""(?:(?<=["'])/[^"']*?|/[^\s"']*?){tool}""")
    for i, (pattern, value) in enumerate(config.substitutions):
        if isinstance(value, str):
            value = stock_path.sub(lambda match: to_link(match, links), value)
            config.substitutions[i] = (pattern, value)

    # lit hides these from tests, and they say where the server is.
    for name, value in os.environ.items():
        if name.startswith("MLIRD_") or name in ("XDG_RUNTIME_DIR", "XDG_STATE_HOME"):
            # Tests run in other folders.
            is_path = value and name in PATH_VARIABLES
            config.environment.setdefault(name, os.path.abspath(value) if is_path else value)
    config.available_features.add("mlird")


if lit_config.params.get("mlird", "1").lower() not in ("0", "false", "off", "no"):
    use_drop_ins()
