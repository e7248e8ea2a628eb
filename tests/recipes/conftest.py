from importlib.util import find_spec

collect_ignore = [] if find_spec("ai_functions") else ["test_ai_function.py"]
