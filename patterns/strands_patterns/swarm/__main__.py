from strands_scenarios.demo import main

from .events import run

main(run)
