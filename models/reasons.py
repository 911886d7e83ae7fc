"""Why something happened or was refused: a stable code with parameters, and the one catalogue of its words."""

from dataclasses import asdict, dataclass, field
from enum import Enum, unique
from typing import Any

from models.language import tr


@dataclass(frozen=True)
class Reason:
    code: str
    parameters: "dict[str, float | str | Reason]" = field(default_factory=dict)

    @property
    def why(self) -> "Why":
        return Why[self.code.upper()]

    def as_json(self, key: str) -> dict[str, Any]:
        """As it is published: its words under `key`, and its code and parameters beside them."""
        return {key: str(self), **asdict(self)}

    def __str__(self) -> str:
        text, late_s = tr(self.why.value, **self.parameters), self.parameters.get("late_s")
        if not isinstance(late_s, float) or late_s < 1:
            return text
        if late_s < 120:
            return tr("{text}, {seconds:.0f} s late", text=text, seconds=late_s)
        return tr("{text}, {minutes:.1f} min late", text=text, minutes=late_s / 60)


@unique
class Why(Enum):
    """A member's name, in lower case, is its code. Calling it with its parameters gives a Reason."""

    def __call__(self, **parameters: float | str | Reason) -> Reason:
        return Reason(self.name.lower(), parameters)

    QUOTED = "{text}"  # words from elsewhere: a library or an earlier release
    BOTH = "{cause}, and {also}"
    NO_BATCH = "no batch is running"

    # The rules of the cut
    ARMED = "batch {batch} is armed; waiting for the peak"
    ENDED = "batch {batch} has ended"
    PUMP_STOPPED = "the pump has stopped"
    OPERATOR_FORCES = "forced by an operator: {text}"
    DECISION = "{way}: {cause}"

    ROSE_PAST = "rose past the start level {level:g}"
    ROSE_PAST_PURE = "rose past the start level {level:g} at a purity of {purity:.0%} or more"
    ALREADY_ABOVE = "already above the start level {level:g}"
    WILL_RISE = "forecast to rise past the start level {level:g}"
    EARLIEST_START = "the earliest start"
    START_SOON = "start in about {minutes:.0f} min"
    FALSE_START = "the readings did not bear out the start; waiting for the peak"

    FELL_UNDER = "fell under the stop level {level:g}"
    LOW_PEAK_FELL = "fell under {level:.3g} after a low peak"
    WILL_FALL = "forecast to fall under {level:.3g}"
    VALLEY = "the curve climbs again from {level:.3g}, and nothing says that this is the product"
    IMPURE_TAIL = "the tail would pull the pool under a purity of {purity:.0%}"
    LONGEST_COLLECTION = "reached the longest collection, {minutes:g} min"
    STOP_SOON = "stop in about {minutes:.0f} min"
    DIP = "that was a dip, and the peak goes on"
    SECOND_DIP = "the peak seems to go on, but a cut has been overturned once already"
    COMPLETE = "the pool is complete: {cause}"
    OVER_UNCOLLECTED = "{cause} while nothing was being collected"
    LATEST_START = "no peak by the latest start, {minutes:g} min"

    OTHER_MIXTURE = "the readings are above the start level, but their mixture is not the product's: feed or wash?"
    FIRST_READING_HIGH = "the first reading was already above the start level, and the model cannot tell what it is"
    LEAP = "the samples leapt above the start level with no front before them: are they from this batch?"
    SECOND_PEAK = "a peak has passed with no pool, so this may be the wash"
    TOO_SOON = "the last elution ended only moments ago, so this may still be its peak"
    RISE_OVER = "that rise has passed; waiting for the peak"
    RECOGNISED = "the mixture is now the product's"

    NO_SCANS = "no scans"
    STALE = "the results are too old"
    BLIND = "no valid reading for {minutes:.1f} min ({cause})"
    START_UNWATCHED = "{cause}; the start may be missed"
    SATURATED = "the peak has saturated the detector; collecting goes on for up to {minutes:g} min"
    SATURATED_FOR = "the peak has saturated the detector for {minutes:.0f} min"
    READINGS_BACK = "valid readings are back; waiting for the peak"
    CURVE_CONTINUES = "valid readings continue the curve"
    CURVE_BROKEN = "the readings that came back do not continue the curve: this may be the wash"
    PEAK_MISSED = "blind for long enough to have missed the peak: the next rise may be the wash"
    SUSPENDED_LONG = "suspended for over {minutes:g} min: a high reading may by now be the wash"

    ODD_SAMPLE = "sample {sample} reads {value:.3g}, which cannot follow {last:.3g}"
    ODD_SCAN = "a scan reads {value:.3g}, which cannot follow {last:.3g}"
    SUPERSEDED = "a new scan of sample {sample} replaces the old one"
    NOTHING_TO_SUPERSEDE = "{sample} is a repeat of no recent sample, and decides nothing"
    BEFORE_BATCH = "{sample} dates from before the batch, and decides nothing"

    PAUSED = "paused: the pump has stopped"
    UNPAUSED = "the pump is running again"
    FLOW_WHILE_PAUSED = "the readings moved while the batch was paused, so the pump seems to have run"
    REARMED = "armed again by an operator"
    RESUMED = "resumed by an operator"
    FORCED = "forced to {way} for {minutes:.3g} min: {text}"
    FORCED_LONGEST = "forced to {way} for {minutes:.3g} min (the longest allowed): {text}"
    AUTOMATIC = "back to automatic: {cause}"
    ASKED = "an operator asked for it"
    FORCE_EXPIRED = "the force has expired"
    FORCE_FINISHED = "nothing is collected after the finish"

    OTHER_STEP = "the plant's step is {step}, in which nothing is collected"
    PLANT_MOVED_ON = "the plant moved on to {step}"
    INTERLOCK_LIFTED = "the plant's signals are in order again"

    TO_WASTE = "the readings are at {value:.3g}, and the valve points to waste"
    PEAK_FELL_SHORT = "a peak fell short of the start level {level:g}, or passed uncollected"
    NO_POOL = "nothing has been collected {minutes:.0f} min after arming"
    STILL_COLLECTING = "still collecting {minutes:.0f} min after the start"
    PURITY_HEADING = "the pool is heading for a purity of {purity:.1%}, outside {low:.0%} to {high:.0%}"
    PURITY_OUTSIDE = "the pool's purity is {purity:.1%}, outside {low:.0%} to {high:.0%}"

    # Invalid readings
    NO_REFERENCE = "there is no {reference}; take a dark, then a blank"
    OTHER_UNIT = "the {reference} belongs to another spectrometer or calibration; take a dark, then a blank"
    OTHER_EXPOSURE = "the {reference} was taken with another `integration_ms` or `average`; take a dark, then a blank"
    CLEARER_THAN_BLANK = "the eluent is clearer than the blank; flush the cell with solvent and take the blank again"
    NO_LIGHT = "too little light at every wavelength; check lamp, fibres and cell"
    FLOODED = "light floods the detector; check the cell, then take a blank"
    FROZEN = "the scan is identical to the one before, so the detector seems frozen"
    CLIPPED = "the detector got more light than it can count at {place}"
    UNMEASURED = "there is no measurement at {place}"
    TOO_DARK = "the eluent absorbs more than can be measured at {place}"
    FAR_STRONGER = "the spectrum is far stronger than any in the calibration: check the dilution and the cell"
    MUCH_UNMEASURED = "much of the spectrum cannot be measured: a large bubble, a weak lamp or the wrong dilution"
    BELOW_ZERO = "the absorbance is far below zero: the blank may have held product"
    UNFAMILIAR = "the spectrum differs from the calibration in many places: another instrument, blank or mixture"
    BASELINE_JUMPED = "the baseline has jumped: a bubble, particles or a dirty cell"
    BASELINE_DROPPED = "the baseline has dropped: the blank may be out of date"
    FOREIGN_BAND = "an unfamiliar band near {place}: possibly a foreign compound"
    MISSING_BAND = "too little absorbance near {place}: another mixture, a wrong blank or shifted wavelengths"

    # The link to the spectrometer. The remedy follows a semicolon.
    PORT_MISSING = (
        "cannot use {port}: it is not there; check the cable and `port`: a /dev/serial/by-id/ path, or a name like COM3"
    )
    PORT_FORBIDDEN = "cannot use {port}: permission denied; add this user to the dialout group"
    PORT_TAKEN = "cannot use {port}: another program has it open, perhaps a running elucut"
    PORT_FAILED = "cannot use {port}: {text}; check the cable"
    PARTIAL_ANSWER = (
        "the spectrometer sent {bytes:.0f} bytes but no whole reply within {seconds:.1f} s; check its power and cable"
    )
    NO_ANSWER = "the spectrometer sent no reply within {seconds:.1f} s; check its power and cable"
    OTHER_USB_UNITS = "USB spectrometers found: {instruments}; set `serial_number` to one of them"
    NO_USB_UNIT = "USB spectrometers found: none; check the cable, udev rule and `backend`"
    REAL_UNIT_IN_REHEARSAL = (
        "this is a real unit, but the state folder is for rehearsals; start again with another state_dir"
    )
    EMULATOR_IN_PLANT = (
        "this is an emulator, but the state folder is for real batches; start again with another state_dir"
    )
    DRIVER_FAILED = "the driver failed; see the log"
    SCAN_REFUSED = "the spectrometer refused to scan; cycle its power if this goes on"
    SPECTRUM_DAMAGED = "a spectrum arrived damaged; check the cable and its shielding"
    NO_BAUD_RATE = "nothing answers on {port} at any baud rate; check the power, the cable and `driver`"
    NEVER_SILENT = "{port} never falls silent; check that it is the spectrometer's port"
    NO_LIGHT_SWITCH = 'this spectrometer or backend has no {switch}; set light_switch = "hand"'
    USB_FAILED = "the USB library failed: {text}; check the cable"
    SETTINGS_LOST = "the spectrometer has lost its settings, as after a power cut; check its supply"
    PAST_MAX_COUNT = "a count of {counts:.0f} is past `max_count`; check the cable, or that setting"
    WRONG_LENGTH = "the spectrometer's answer to {request} has the wrong length; check the cable"
    REQUEST_REFUSED = "the spectrometer refused {request}: {text}"
    WRONG_ANSWER = "the spectrometer's reply does not fit the request {request}; check the cable"
    BAD_CALIBRATION = "the spectrometer's wavelength calibration makes no sense; have its maker restore it"
    EXPOSURE_IGNORED = "the spectrometer ignores the integration time that was set; cycle its power"
    CALIBRATION_UNREADABLE = "the spectrometer's calibration is unreadable ({text}); check the cable"
    NOT_ACCEPTED = "the spectrometer did not accept {request} {value}; check the cable"
    USB_HUNG = "the USB spectrometer hung for {seconds:.0f} s; replug it if this goes on"
    USB_CRASHED = "the USB library crashed; replug the spectrometer if this goes on"
    MESSAGE_DAMAGED = "a message from the spectrometer arrived damaged; check the cable and its shielding"
    EXPOSURE_OUT_OF_RANGE = (
        "integration_ms is {integration_ms:g}; this spectrometer takes {shortest_ms:g} to {longest_ms:g}"
    )
    UNIT_CHANGED = "the spectrometer's serial number or calibration has changed; reading it again"
    WRONG_PIXELS = "the spectrometer sent {values:.0f} values for its {pixels:.0f} pixels"

    # Darks, blanks and standards
    DARK_FIRST = "there is no dark for this spectrometer and these settings; take a dark first"
    DARK_TAKEN = "dark taken, at {counts:.0f} counts"
    BLANK_TAKEN = (
        "blank taken at {integration_ms:.3g} ms, filling {level:.0%} of the detector, with the lamp at {lamp:.0%} of "
        "its baseline"
    )
    LAMP_CHANGED = "dark and blank are void; let the lamp warm up and take both, which sets its new baseline"
    STANDARD_STORED = "check standard stored"
    STANDARD_PASSED = "check standard passed with {figures}"
    STANDARD_FAILED = "check standard failed with {figures}: {cause}"
    STANDARD_FIGURES = (
        "axis {shift_nm:+.2f} nm (limit {limit_nm:g}), response {percent:+.1f} % (limit {limit_percent:g})"
    )
    AGAINST_UNIT = "{figures} against spectrometer {instrument}"
    ADAPT_TO_UNIT = "adapt the model to this one, then store the standard anew"
    AXIS_SHIFTED = "the wavelength axis has shifted, so have it recalibrated"
    RESPONSE_CHANGED = "the response has changed, so check cell, dilution and blank"
    REFERENCE_UNREADABLE = "{file} cannot be read, so the {reference} must be taken again"
    REFERENCE_UNSAVED = "{cause}; it is in use but could not be saved ({text}), so take it again after a restart"
    NO_INSTRUMENT = "elucut does not work this spectrometer: use its own program, or `elucut emulate` to rehearse"
    NO_STANDARD = "no check standard is stored for this spectrometer; send store-standard first"
    CANNOT_REMOVE = "cannot remove {file}: {text}; put that right and ask again"
    OTHER_STANDARD = "this is not the standard that was stored, or the axis is more than 5 nm out"
    UNUSABLE_STANDARD = "the cell holds no usable standard, which needs bands of 0.1 to {most_au:g} AU"
    NOT_DARK = "this is not dark: light reaches the detector; block it and ask again"
    BLANK_CLIPS = "the blank clips the detector; dim the light, or shorten or remove `integration_ms`"
    BLANK_TOO_DIM = "too little light for a blank; check the lamp, the shutter and that the cell holds solvent"
    BLANK_FROZEN = "the detector is frozen: two scans were identical; cycle its power"
    SATURATES_EARLY = (
        "the detector saturates early, at {counts:.0f} counts; set a shorter `integration_ms` or, for a serial "
        "driver, that as `max_count`"
    )
    BLANK_UNSTEADY = "the blank is not steady; let the lamp warm up, flush out any bubbles and ask again"
    NOT_BLANK = (
        "this is not blank: it absorbs up to {more_au:.2f} AU more than the last one; flush the cell with solvent and"
        " ask again, or send lamp-changed if the lamp, cell or solvent is a different one"
    )

    # The folder source
    FOLDER_UNUSABLE = "Cannot use {folder}: {text}. Check that it is there, is mounted and may be used by the service."
    UNUSABLE_FILE = "{file} is not used. {text}"
    OLD_FILES = "{files:.0f} files from before the first start are left alone"
    COPIED_IN = "{files:.0f} files were copied in at once, and are not used: {names}"
    SEEN_BEFORE = "{file} holds the very spectrum that {twin} held, which is not used twice"
    BLANK_FILE = "{file} is a blank, and is not used"
    MISNAMED = "{file} does not fit the pattern {pattern}, and is not used"
    LOCKED = "{file} cannot be opened ({text}), and is used as soon as it can"
    OTHER_COLUMN = "sample {sample} is of column {column}, and decides nothing"
    OTHER_BATCH = "sample {sample} is of batch {batch}, and decides nothing"

    # The service
    SERVICE_STARTED = "the service has started"
    SERVICE_RESTARTED = "the service has restarted after a crash or power cut"
    SERVICE_STOPPED = "the service has stopped"
    SERVICE_LOST = "the service has lost the broker or has died"
    ONLY_RECORDING = "only recording: no decision is made"
    SHADOW = "shadow mode: elucut only advises"
    LOST_TRACK = "a batch may be running that the journal could not record: start one, or end it if not"
    DOWN_UNRECORDED = "the service went down while the journal could not be written"
    UNKNOWN_GAP = "the clock cannot tell how long the power was off"
    SCANS_LOST = "scans could not be kept while the disk was failing"
    RECORDS_LOST = "the service went down while the disk was failing, and what it had not yet written is lost"
    KEEPS_SETTINGS = "batch {batch} keeps its mode, model and [cut]: the new ones apply from the next"
    MODEL_IN_USE = "model {model} is in use"
    UNAPPROVED = "model {model} only advises until a supervisor has approved it"
    SETTING_CHANGED = "{key} was changed from {old} to {new}"
    SETTING_ADDED = "{key} was set to {new}"
    SETTING_REMOVED = "{key} was removed; it was {old}"
    RECORDING = "recording batch {batch}"
    MODEL_FOR_OTHER_UNIT = "the spectrometer is {instrument}, but the model is for {known}"
    AXIS_MOVED = "the scans show that the wavelength scale has moved by {shift_nm:+.1f} nm since the model was made"
    SAMPLE_WANTED = (
        "a grab sample now, at the {stage} and {height:.0%} of the peak's height, would teach the model most"
    )
    NOT_ARMED = "no batch was started: {cause}"

    # The plant's signals
    PLC_AWAITED = "waiting for the PLC's heartbeat"
    PLC_SILENT = "the PLC's heartbeat has not changed for {seconds:g} s, so the plant's state is unknown"
    SIGNAL_MISSING = "the PLC has not told {signal} since the link was made"
    SIGNAL_RETAINED = "{signal} came from a retained message, which may be of any age"
    SIGNAL_OUT_OF_RANGE = "{signal} is {value}, which is out of range"
    SIGNAL_MARKED_BAD = "{signal} has the status {status}"
    STEP_IS = "the plant's step is {step}"
    PUMP_RUNS = "the plant's pump is running"
    PUMP_STANDS = "the plant's pump has stopped"
    VALVE_IS = "the valve's position is {valve}"
    VALVE_ASTRAY = "the valve's position is {valve}, and should be {wanted}"
    PLANT_STARTED = "the plant started collecting"
    PLANT_STOPPED = "the plant stopped collecting"
    UNFINISHED = "the plant moved on to {step} before the cut of batch {batch} had finished"
    RENAMED = "the PLC named another batch before the cut of batch {batch} had finished"
    BOOKED = "batch {batch} will start when the plant's step is elute"
    LOOP_STALLED = "the service has stopped deciding"
    ONLY_REHEARSING = "this is a rehearsal, which commands nothing here"

    # Commands
    COMMAND = "{who}: {action}: {cause}"
    COMMAND_FOR = "{who}: {action} ({text}): {cause}"
    REFUSED = "refused: {cause}"
    STARTED = "batch {batch} has started"
    OVERRIDDEN = "{who} started the batch although {cause}. The reason given: {text}"
    RESUMED_ALTHOUGH = "{who} resumed the batch although {cause}. The reason given: {text}"
    FORCE_SET = "forced to {way} for {minutes:.3g} min"
    GRAB_SAMPLE = "grab sample {sample}"
    LABEL_SAMPLE = "label the sample {sample}"
    REJECTED = "sample {sample} is rejected: {text}"
    MARKED_START = "the operator started collecting"
    MARKED_STOP = "the operator stopped collecting"
    START_UNMARKED = "the start that was marked at {minute:.1f} min is taken back"
    STOP_UNMARKED = "the stop that was marked at {minute:.1f} min is taken back"
    NONE_WAS_RUNNING = "noted that no batch is running"
    APPROVED = "model {model} is approved"
    APPROVED_FOR_NEXT = "model {model} is approved, and commands from the next batch"
    SIGNED = "{who} has reviewed and signed the record of batch {batch}"
    ACKNOWLEDGED = "acknowledged {alarms}"
    NONE_ACKNOWLEDGED = "acknowledged nothing: no alarm was waiting"

    # Refusals
    BAD_TIME = "the time {time} is not a number of seconds"
    BAD_INTERVAL = "the time between scans is {seconds:g} s: it must be above 0"
    BAD_DURATION = "the duration is {seconds:g} s: it must be above 0"
    NEEDS_REASON = "forcing the valve needs a reason"
    STILL_OPEN = "batch {batch} is still open: end it first"
    NAME_TAKEN = "the journal already has a batch {batch}: choose another name"
    WRONG_BATCH = "the running batch is {batch}, not {named}"
    CHANGED = "things have changed since you chose this: look at the page again"
    NEEDS_SUPERVISOR = "only a supervisor may do this, with their own password"
    WRONG_PASSWORD = "Wrong password or name."
    TOO_MANY_GUESSES = "Too many wrong passwords. Wait a minute."
    READ_ONLY = "This page is read-only, as there are no users and no password is set under [http]."
    NOT_PAUSED = "the batch is not paused"
    STILL_PAUSED = "the batch is paused: unpause it first"
    SAMPLE_TAKEN = "this batch already has a sample {sample}: give this one another id"
    STOP_BEFORE_START = "no start has been marked yet"
    ALREADY_MARKED = "that cut is already marked, at {minute:.1f} min: take the mark back first"
    NOTHING_MARKED = "no cut has been marked"
    NOTHING_TO_APPROVE = "no model is waiting for approval"
    OTHER_DIGEST = "the model that is waiting is {model}, not {named}"
    UNKNOWN_BATCH = "the journal has no batch {batch}"
    NOT_READY = "{cause}. Mend that first, or give a reason to start all the same"
    NEEDS_OVERRIDE = "{cause}. Give a reason to go on all the same"
    STARTS_ITSELF = "the batch starts by itself when the plant's step is elute: give a name to have it called so"
    PLANT_HAS_STOPPED = "the plant says that the pump has stopped: the batch goes on when it runs again"
    NO_RULES = "this batch is only being recorded"
    NOT_FORCED = "the valve is not being forced"
    HAS_FINISHED = "the cut has finished, and what follows may be the wash"
    ALREADY_PAUSED = "the batch is already paused"
    NOTHING_TO_RESUME = "the cut is not suspended"
    NOT_COMMANDING = "in {mode} mode elucut does not command the valve"
    COMMANDING = "cuts are marked only in shadow or record mode; to overrule elucut, force the valve"
    UNKNOWN_SAMPLE = "name a sample of this batch: the latest are {samples}"
    NO_NAMED_SAMPLE = "no sample has a name"
    UNKNOWN_ALARM = "there is no alarm {alarm}; the alarms are {alarms}"
    MID_BATCH = "models are loaded between batches: end batch {batch} first"
    MODEL_STAYS = "{text}. The model in use stays"
    MID_COLLECTION = "not in mid-collection: wait for the stop, or end the batch"
    BUSY = "the instrument is busy with a dark, blank or standard: try again when that is done"
    STOPPING = "the service is stopping"
    TOO_LARGE = "the command is too large: at most {bytes:.0f} bytes"
    MALFORMED = "malformed command: {text}"
    ROUTE_CLOSED = "commands over MQTT are off: set commands = true under [mqtt], behind an ACL"
    RETAINED = "the command was replayed from a retained message: publish commands without retain"
    REPEATED = "repeated command: this id has been used"
    STALE_COMMAND = "stale command: its time is {seconds:.0f} s from ours, over {limit:.0f}. Check the clocks"
    TOO_MANY = "too many commands: at most {limit:.0f} in 10 s"
    NO_REPLY = "no reply yet: see the status before you try again"

    # Alarms
    ALARM_RAISED = "{alarm}: {cause}"
    ALARM_CLEARED = "{alarm} has cleared"
    ALARM_ACKNOWLEDGED = "{alarm} acknowledged by {who}"
    SILENT = "none for {seconds:.0f} s"
    SAMPLE_OVERDUE = "the last came {minutes:.1f} min ago, and one is due every {interval_min:.3g} min"
    LAMP_FADING = "the lamp gives {fraction:.0%} of the light that it gave when new"
    OLD_BLANK = "the blank was taken {hours:.3g} h ago"
    READS_HIGH = "{target} has read high since batch {batch}, by about {error:.3g} at {level} ({results:.0f} results)"
    READS_LOW = "{target} has read low since batch {batch}, by about {error:.3g} at {level} ({results:.0f} results)"
    DISK_LOW = "{megabytes:.0f} MB are free"
    DISK_SILENT = "the disk does not answer"
    BROKER_AWAY = "{address}: {text}"
    BROKER_SILENT = "the broker does not answer"
    BROKER_FORBIDS = "the broker does not let this service use {topic}: check its ACL and quotas"
    OPCUA_FAILING = "the OPC UA server is being restarted: {text}"
