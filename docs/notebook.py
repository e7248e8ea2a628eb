"""Rewrites tour.ipynb with each sample's current code and output: python docs/notebook.py

Edit the notebook's prose in the notebook itself. A code cell whose metadata has a `sample` key is
replaced by the Strands code of that pattern's minimal.py. This needs the `dev` extra.
"""

import ast
import inspect
from pathlib import Path

import nbformat
import samples
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

TOUR = Path(__file__).with_name("tour.ipynb")
END_OF_STRANDS_CODE = "# Running the sample."
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def strands_code(pattern: str) -> str:
    """Return the top part of a minimal.py, without its docstring or the imports it doesn't use."""
    source = inspect.getsource(samples.sample_of(pattern))
    source = source[: source.index(END_OF_STRANDS_CODE)]
    module, lines = ast.parse(source), source.splitlines()
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    for statement in reversed(module.body):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            statement.names = [alias for alias in statement.names if alias.name in used]
            kept = [ast.unparse(statement)] if statement.names else []
            lines[statement.lineno - 1 : statement.end_lineno] = kept
    code = "\n".join(lines[module.body[0].end_lineno :]).strip()
    return code.replace("\n\n\nQUESTION", "\n\nQUESTION")  # Where the test kit was imported.


def fresh() -> str:
    """Run the notebook on the samples' current code, and return the text of its file."""
    notebook = nbformat.read(TOUR, as_version=4)
    for cell in notebook.cells:
        pattern = cell.metadata.get("sample")
        cell.metadata = {"sample": pattern} if pattern else {}
        if pattern:
            cell.source = strands_code(pattern)
    # With no folders of kernels to search, Jupyter uses the Python that is running this script.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(notebook, kernel, record_timing=False, coalesce_streams=True)
    client.execute(cwd=TOUR.parent, cleanup_kc=True)
    # Running the notebook recorded this machine's version of Python, which should not be saved.
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    return nbformat.writes(notebook) + "\n"


if __name__ == "__main__":
    TOUR.write_text(fresh(), "utf-8", newline="\n")
