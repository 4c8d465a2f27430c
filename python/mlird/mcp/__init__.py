"""`mlird-mcp`: mlird's commands as tools for an MCP client, over standard input and output."""

import argparse
import importlib.util
import os
import warnings
from pathlib import Path

import mlird


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="mlird-mcp",
        description="Offers mlird's commands to the MCP client that starts it. It finds its "
        "server as the mlird program does, and writes no file.",
    )
    parser.add_argument(
        "folders", metavar="FOLDER", nargs="*", type=Path,
        help="jobs may read the files under it; relative paths are in the first. Without any, "
        "modules are given as text",
    )
    folders = parser.parse_args().folders
    for folder in folders:
        if not folder.is_dir():
            parser.error(f"{str(folder)!r} is not a folder")
    if importlib.util.find_spec("mcp") is None:
        parser.error("the library 'mcp' is missing; install this package as 'mlird[mcp]'")
    try:
        client = mlird.Client(within=folders)
    except mlird.UsageError as error:
        parser.error(str(error))
    if folders:
        os.chdir(folders[0])
    warnings.simplefilter("ignore")  # The answers have the compiler's.

    from ._tools import make_server

    make_server(client).run()
