"""The page's buttons. Each has one meaning, and is enabled exactly when the core would accept its command."""

from dataclasses import dataclass

from models.language import later
from monitor.core.messages import Verb
from monitor.core.orders import Offer, offer
from monitor.core.state import State


@dataclass(frozen=True)
class Button:
    action: Verb
    label: str
    advice: str = ""
    fields: str = ""  # of the dialog
    modes: tuple[str, ...] = ("control", "shadow", "record")


DECIDING, BY_HAND = ("control", "shadow"), ("shadow", "record")
ROWS = {
    "batch": (
        Button(Verb.START, later("Start batch"), fields="batch"),
        Button(Verb.PAUSE, later("Pause"), later("The pump has stopped."), modes=DECIDING),
        Button(Verb.UNPAUSE, later("Unpause"), later("The pump runs again."), modes=DECIDING),
        Button(
            Verb.VOUCH, later("Resume"), later("You have checked that the suspended cut may go on."), modes=DECIDING
        ),
        Button(Verb.END, later("End batch"), later("A batch that has ended cannot be reopened.")),
        Button(Verb.SAMPLE, later("Grab sample"), later("Draw the sample as you send this."), "sample"),
        Button(Verb.REJECT, later("Reject sample"), later("The cut is decided again without it."), "rejected reason"),
    ),
    "valve": (
        Button(Verb.FORCE_COLLECT, later("Force collect"), "", "reason minutes", ("control",)),
        Button(Verb.FORCE_DIVERT, later("Force divert"), "", "reason minutes", ("control",)),
        Button(Verb.AUTOMATIC, later("Automatic"), later("Hand the valve back to the rules."), "", ("control",)),
        Button(Verb.MARK_START, later("Mark start"), later("You have just turned the valve to product."), "", BY_HAND),
        Button(Verb.MARK_STOP, later("Mark stop"), later("You have just turned the valve to waste."), "", BY_HAND),
        Button(Verb.UNMARK, later("Undo mark"), later("Take back the latest mark."), "reason", BY_HAND),
    ),
    "upkeep": (
        Button(Verb.DARK, later("Take dark"), later("Block the light first.")),
        Button(Verb.BLANK, later("Take blank"), later("Fill the cell with clean solvent first.")),
        Button(Verb.STORE_STANDARD, later("Store standard"), later("Fill the cell with the standard first.")),
        Button(Verb.CHECK_STANDARD, later("Check standard"), later("Fill the cell with the standard first.")),
        Button(Verb.LAMP_CHANGED, later("Lamp changed"), later("This voids the dark and the blank.")),
        Button(Verb.LOAD_MODEL, later("Load model"), fields="model"),
        Button(
            Verb.APPROVE_MODEL, later("Approve model"), later("Type its digest, from the training report."), "digest"
        ),
    ),
}


def offers(state: State) -> dict[str, list[tuple[Button, Offer]]]:
    return {
        name: [(button, offer(state, button.action)) for button in row if state.mode in button.modes]
        for name, row in ROWS.items()
    }
