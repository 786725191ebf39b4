"""Every batch in turn, with tarn's default services and with none."""

import systems
from steps import COMPACTS, SCAN_RUNS, TABLE, Outcome, Trial, warm_up
from workload import AUDIT, BASE, HUNDRED_ROWS, ONE_PERCENT, SCAN, TEN_PERCENT, Workload

WITH_SERVICES = "all batches"
WITHOUT_SERVICES = "all batches, services off"
SCAN_AFTER = "scan after all batches"
SERVICES = (COMPACTS, "hoodie.clustering.inline", "hoodie.clean.automatic", "hoodie.archive.automatic")


def measure(workload: Workload, outcome: Outcome) -> None:
    for step, settings in ((WITHOUT_SERVICES, dict.fromkeys(SERVICES, "false")), (WITH_SERVICES, {})):
        with systems.scratch_folder() as folder, systems.start(systems.TARN, folder) as runner:
            warm_up(systems.TARN, runner, workload)
            trial = Trial(runner, workload, TABLE, settings)
            trial.write([BASE])
            outcome.note(step, [sum(trial.write([*ONE_PERCENT, TEN_PERCENT, *HUNDRED_ROWS]))])
            if step == WITH_SERVICES:
                outcome.note(SCAN_AFTER, trial.ask([SCAN] * SCAN_RUNS))
            trial.ask([AUDIT])
