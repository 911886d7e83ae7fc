"""The service's decisions, as `step(state, input) -> (state, effects)`. No clock, file, socket or thread.

`state.py` and `messages.py` say what goes in and out, and `step.py` dispatches. `batches.py`, `scans.py`,
`plant.py`, `orders.py` and `recovery.py` each deal with one kind of input, and `conditions.py` then brings the alarms
up to date. `commands.py` says what each order means.
"""
