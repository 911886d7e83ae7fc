"""Every sentence that watch itself says, in notifications and on its page."""

from enum import Enum, unique

from models.language import tr


@unique
class Say(Enum):
    """Calling a member with its parameters gives its words."""

    def __call__(self, **parameters: float | str) -> str:
        return tr(self.value, **parameters)

    # Titles. Each has the word "elucut", which a robot that asks for a keyword can be given.
    TITLE_HIGH = "elucut: high alarm"
    TITLE_ALARM = "elucut: alarm"
    TITLE_CUT = "elucut: cut"
    TITLE_CLEARED = "elucut: cleared"
    TITLE_TEST = "elucut: test"
    TITLE_REHEARSAL = "Rehearsal only. {title}"

    # The lines of a notification
    HIGH = "High alarm: {meaning}"
    MEDIUM = "Medium alarm: {meaning}"
    LOW = "Low alarm: {meaning}"
    STILL = "Still a high alarm: {meaning}"
    CLEARED = "Cleared: {meaning}"
    CAME_AND_WENT = "A high alarm came and went unacknowledged: {meaning}"
    ABOUT = "{columns}: {text}"
    LATE = "{text} ({minutes:.0f} min ago)"
    OF_BATCH = "Batch {batch}: {reason}"
    TEST = "This is a test of elucut watch. Word of cuts and alarms will arrive here."

    # Cuts
    WARNING = "Warning: {reason}."
    START = "Start collecting."
    FALSE_START = "Stop collecting: the start was false."
    STOP = "Stop collecting."
    RESUMED = "Collect again."
    FORCED = "An operator has forced the valve."
    AUTOMATIC = "The valve follows the rules again."
    IN_SHADOW = "Shadow mode, advice only: {text}"
    OVERRULED = "The valve is forced, and does not follow this: {text}"

    # A column's service
    DEAD = "The service has died, or has lost the broker."
    EXPIRED = "The last decision has expired, and no new one has come."
    UNHEARD = "No decision has been heard from this column."
    STOPPED = "The service was stopped."
    STOPPED_IN_BATCH = "The service was stopped during a batch."
    OPEN_BATCH = "Batch {batch} was open."
    CHECK_SERVICE = "Work the valve by hand if a batch is running. Check the service, its computer and its network."
    CHECK_NAME = "Check the service, the column's name and the broker's ACL."
    SERVICE_BACK = "The service is back."

    # Watch's own troubles
    BROKER_LOST = "The broker is lost, so nothing is known of any column."
    BROKER_AT = "{address}: {cause}"
    BROKER_SILENT = "it does not answer"
    BROKER_HUNG_UP = "the connection was lost"
    BROKER_REFUSED = "it refused us: {code}"
    CHECK_BROKER = "Check the broker and the network. Until they are back, go by each column's own page."
    BROKER_BACK = "The broker is back."
    NO_COLUMNS = "No column has been heard under the prefix {prefix}."
    CHECK_PREFIX = "Check the prefix and the broker's ACL."
    TOO_MANY_COLUMNS = "There are more than {most} columns, and the rest are not watched."
    SPLIT_COLUMNS = "Retire some columns, or divide them between prefixes. Then restart watch."
    UNDELIVERED = "Notifications are not getting through to {recipient}."
    NOT_TAKEN = "The message was not taken. Check the URL and the network."
    NOT_TAKEN_WITH = "The message was refused with error {code}. Check the URL and the robot's settings."
    NOT_ANSWERED = "There is no answer yet."

    # The page
    HEADING = "All columns"
    REHEARSAL = "Rehearsal"
    SUMMARY = "Columns: {columns}. Collecting: {collecting}. In trouble: {troubled}."
    CONNECTING = "Connecting to elucut watch."
    PAGE_LOST = "No answer from elucut watch. What is below is out of date."
    COLLECT = "COLLECT"
    DIVERT = "DIVERT"
    NOT_VALID = "NOT VALID"
    SHADOW = "SHADOW"
    RECORD = "RECORD"
    OFFLINE = "OFFLINE"
    UNKNOWN = "UNKNOWN"
    NOT_CURRENT = "There is no current decision."
    BATCH = "Batch {batch}"
    START_IN = "Start in about {minutes:.0f} min"
    STOP_IN = "Stop in about {minutes:.0f} min"
    START_NEAR = "Start within a minute"
    STOP_NEAR = "Stop within a minute"
    INVALID_READING = "No valid reading"
    BADGE_HIGH = "!!! high"
    BADGE_MEDIUM = "!! medium"
    BADGE_LOW = "! low"
    ACKNOWLEDGED = "Acknowledged."
    LAST_KNOWN = "As last heard."
    NO_RECIPIENTS = "Nobody is notified, since the settings name no recipient."
    RECIPIENT = "Notifications to {recipient}: {sent} sent, {waiting} waiting."
    UNREADABLE = "Messages that could not be read: {count}. The last was on {topic}."
