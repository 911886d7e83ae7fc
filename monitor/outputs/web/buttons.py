"""The page's buttons. Each has one meaning, and is enabled exactly when the core would accept its command."""

from dataclasses import dataclass

from models.language import translatable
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
        Button(Verb.START, translatable("Start batch"), fields="batch"),
        Button(Verb.PAUSE, translatable("Pause"), translatable("The pump has stopped."), modes=DECIDING),
        Button(Verb.UNPAUSE, translatable("Unpause"), translatable("The pump runs again."), modes=DECIDING),
        Button(
            Verb.VOUCH,
            translatable("Resume"),
            translatable("You have checked that the suspended cut may go on."),
            modes=DECIDING,
        ),
        Button(Verb.END, translatable("End batch"), translatable("A batch that has ended cannot be reopened.")),
        Button(Verb.SAMPLE, translatable("Grab sample"), translatable("Draw the sample as you send this."), "sample"),
        Button(
            Verb.REJECT,
            translatable("Reject sample"),
            translatable("The cut is decided again without it."),
            "rejected reason",
        ),
    ),
    "valve": (
        Button(Verb.FORCE_COLLECT, translatable("Force collect"), "", "reason minutes", ("control",)),
        Button(Verb.FORCE_DIVERT, translatable("Force divert"), "", "reason minutes", ("control",)),
        Button(
            Verb.AUTOMATIC,
            translatable("Automatic"),
            translatable("Hand the valve back to the rules."),
            "",
            ("control",),
        ),
        Button(
            Verb.MARK_START,
            translatable("Mark start"),
            translatable("You have just turned the valve to product."),
            "",
            BY_HAND,
        ),
        Button(
            Verb.MARK_STOP,
            translatable("Mark stop"),
            translatable("You have just turned the valve to waste."),
            "",
            BY_HAND,
        ),
        Button(Verb.UNMARK, translatable("Undo mark"), translatable("Take back the latest mark."), "reason", BY_HAND),
    ),
    "upkeep": (
        Button(Verb.DARK, translatable("Take dark"), translatable("Block the light first.")),
        Button(Verb.BLANK, translatable("Take blank"), translatable("Fill the cell with clean solvent first.")),
        Button(
            Verb.STORE_STANDARD, translatable("Store standard"), translatable("Fill the cell with the standard first.")
        ),
        Button(
            Verb.CHECK_STANDARD, translatable("Check standard"), translatable("Fill the cell with the standard first.")
        ),
        Button(Verb.LAMP_CHANGED, translatable("Lamp changed"), translatable("This voids the dark and the blank.")),
        Button(Verb.LOAD_MODEL, translatable("Load model"), fields="model"),
        Button(
            Verb.APPROVE_MODEL,
            translatable("Approve model"),
            translatable("Type its digest, from the training report."),
            "digest",
        ),
    ),
}


def offers(state: State) -> dict[str, list[tuple[Button, Offer]]]:
    return {
        name: [(button, offer(state, button.action)) for button in row if state.mode in button.modes]
        for name, row in ROWS.items()
    }
