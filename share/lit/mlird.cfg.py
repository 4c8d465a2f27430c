# Makes a lit suite run its *-opt and *-translate programs and mlir-runner through mlird, each as
# itself. At the end of the suite's lit.cfg.py, write:
#
#   lit_config.load_config(config, "/usr/share/mlird/lit/mlird.cfg.py")
#
# `lit --param mlird=0` then runs the programs directly, and `--param mlird_bin=FOLDER` says where
# the drop-ins are. client/drop_in/lit_link.h tells what is in the folders of links.

import atexit
import collections
import glob
import hashlib
import json
import mmap
import os
import re
import shutil
import subprocess
import tempfile

# lit defines these two before it runs this file.
config = globals()["config"]
lit_config = globals()["lit_config"]

DROP_INS = {f"mlir-{tool}": f"mlird-{tool}" for tool in ("opt", "translate", "runner")}
TOOL = r"(?:[\w.+-]+-(?:opt|translate)|mlir-runner)(?:-\d+)?"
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


def stock_folder() -> str:
    """Its tools are those that mlird's own compiler equals."""
    record = os.path.join(os.path.dirname(find_drop_in("mlird-opt")), "../lib/mlird/stock-folder")
    if not os.path.exists(record):  # Only the clients are installed.
        return "/usr/lib/llvm-22/bin"
    with open(record, "rb") as text:
        return os.fsdecode(text.read())


def print_summary(root: str) -> None:
    served: collections.Counter[str] = collections.Counter()
    refused: collections.Counter[tuple[str, str]] = collections.Counter()
    for tally in glob.glob(os.path.join(glob.escape(root), "*", ".tally")):
        with open(tally, encoding="utf-8", errors="replace") as lines:
            for line in lines:
                name, _, refusal = line.rstrip("\n").partition("\t")
                if refusal:
                    refused[name, refusal] += 1
                else:
                    served[name] += 1
    shutil.rmtree(root, ignore_errors=True)
    total = sum(served.values())
    each = ", ".join(f"{name} {count}" for name, count in served.most_common())
    print(f"mlird served {total} call{'' if total == 1 else 's'}{f': {each}' if each else ''}")
    for (name, refusal), count in refused.most_common():
        print(f"mlird: warning: {name} ran directly ({count} of its calls): {refusal}")


def root_of_links() -> str:
    """One for all the suites of a run, which then has one summary."""
    if "mlird_links" not in lit_config.params:
        lit_config.params["mlird_links"] = root = tempfile.mkdtemp(prefix=LINKS_PREFIX)
        atexit.register(print_summary, root)
    return str(lit_config.params["mlird_links"])


def is_mlir_tool(path: str) -> bool:
    """Not a folder such as test/mlir-opt, a drop-in, or a program such as wasm-opt."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK) and os.path.getsize(path)):
        return False
    if os.path.basename(os.path.realpath(path)) in DROP_INS.values():
        return False
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return re.search(rb"MLIR|mlir", data) is not None


def chosen_program() -> str:
    """That of the toolchain which MLIRD_TOOLCHAIN names."""
    name = os.environ.get("MLIRD_TOOLCHAIN", "")
    if not name or os.sep in name:
        return name
    command = [find_drop_in("mlird"), "toolchains", "list", name, "--json"]
    listed = subprocess.run(command, capture_output=True, check=False)
    if listed.returncode != 0:
        return ""
    return str(json.loads(listed.stdout)["toolchains"][0]["toolchain"].get("program", ""))


def make_links(programs: dict[str, str], is_toolchain_chosen: bool) -> str:
    """A folder with a link to a drop-in for each name, which stands for the program beside it."""
    key = hashlib.sha256(ascii((programs, is_toolchain_chosen)).encode()).hexdigest()[:16]
    folder = os.path.join(root_of_links(), key)
    if os.path.isdir(folder):
        return folder
    os.mkdir(folder)
    open(os.path.join(folder, ".tally"), "wb").close()
    for name, program in programs.items():
        drop_in = DROP_INS.get(name.removesuffix("-22"))
        is_stock = not program or os.path.dirname(os.path.realpath(program)) == stock_folder()
        if not (drop_in and (is_stock or is_toolchain_chosen)):
            drop_in = "mlird-opt"
            os.symlink(program, os.path.join(folder, "." + name))
        os.symlink(find_drop_in(drop_in), os.path.join(folder, name))
    return folder


def tools_on(path: str) -> dict[str, str]:
    """By name, the programs that a test would find. The stock tools need not be installed."""
    found: dict[str, str] = {}
    for folder in path.split(os.pathsep):
        for program in sorted(glob.glob(os.path.join(glob.escape(os.path.abspath(folder)), "*-*"))):
            if re.fullmatch(TOOL, name := os.path.basename(program)):
                found.setdefault(name, program)
    tools = {stock + suffix: "" for stock in DROP_INS for suffix in ("", "-22")}
    return tools | {name: program for name, program in found.items() if is_mlir_tool(program)}


def use_drop_ins() -> None:
    # A folder's lit.local.cfg gets a copy of its suite's settings.
    folders = config.environment.get("PATH", "").split(os.pathsep)
    path = os.pathsep.join(folder for folder in folders if LINKS_PREFIX not in folder)
    on_path = tools_on(path)

    # Suites in LLVM's style replace a tool's name with its whole path, which may be in quotes.
    whole_path = re.compile(rf"""(?:(?<=["'])/[^"']*?|/[^\s"']*?)/({TOOL})(?![\w./-])""")
    values = [value for _, value in config.substitutions if isinstance(value, str)]
    names = {*on_path, *(name for value in values for name in whole_path.findall(value))}

    # The variable is for mlir-opt, unless it names a tool that the suite calls by its own name.
    own_names = {name for name in names if not name.startswith(tuple(DROP_INS))}
    is_chosen = bool(os.environ.get("MLIRD_TOOLCHAIN"))
    if is_chosen and os.path.basename(chosen_program()) in own_names:
        is_chosen = False
        config.environment["MLIRD_TOOLCHAIN"] = "default"

    def to_link(match: re.Match[str]) -> str:
        if not is_mlir_tool(match[0]):
            return match[0]
        return os.path.join(make_links({match[1]: match[0]}, is_chosen), match[1])

    config.environment["PATH"] = make_links(on_path, is_chosen) + os.pathsep + path
    for i, (pattern, value) in enumerate(config.substitutions):
        if isinstance(value, str):
            config.substitutions[i] = (pattern, whole_path.sub(to_link, value))

    # lit hides these from tests, and they say where the server is.
    for name, value in os.environ.items():
        if name.startswith("MLIRD_") or name in ("XDG_RUNTIME_DIR", "XDG_STATE_HOME"):
            # Tests run in other folders.
            is_path = value and name in PATH_VARIABLES
            config.environment.setdefault(name, os.path.abspath(value) if is_path else value)
    config.available_features.add("mlird")


if lit_config.params.get("mlird", "1").lower() not in ("0", "false", "off", "no"):
    use_drop_ins()
