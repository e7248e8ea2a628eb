"""Runs one pattern's minimal.py on a local model, and shows the run.

    python workshop/on_ollama.py graph qwen3

It needs the `ollama` extra, and a model that can call tools. $OLLAMA_HOST names another server.
"""

import os
import sys
from importlib import import_module

from strands.models.model import Model
from strands.models.ollama import OllamaModel

if len(sys.argv) != 3:
    sys.exit(__doc__)
sample = import_module(f"strands_patterns.{sys.argv[1].replace('-', '_')}.minimal")


def model_for(name: str) -> Model:
    model = OllamaModel(os.environ.get("OLLAMA_HOST"), model_id=sys.argv[2])
    traced: Model = sample.trace.wrap(name, model)
    return traced


vars(sample)["model_for"] = model_for
sample.main()
print(sample.trace.story())
