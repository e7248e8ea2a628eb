"""Runs one pattern's minimal.py on a local model, and shows the run.

    python workshop/on_ollama.py swarm qwen3 ["A REQUEST"]

It needs the `ollama` extra, and a model that can call tools. $OLLAMA_HOST names another server.
In a2a, the hotel's process stays on the offline model.
"""

import os
import sys
from importlib import import_module

from strands.models.model import Model
from strands.models.ollama import OllamaModel

if len(sys.argv) < 3:
    sys.exit(__doc__)
pattern, model_id = sys.argv.pop(1), sys.argv.pop(1)
sample = import_module(f"strands_patterns.{pattern.replace('-', '_')}.minimal")


def model_for(name: str) -> Model:
    model = OllamaModel(os.environ.get("OLLAMA_HOST"), model_id=model_id)
    traced: Model = sample.trace.wrap(name, model)
    return traced


vars(sample)["model_for"] = model_for
sample.main()
print(sample.trace.story())
