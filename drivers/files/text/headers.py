"""What a header means: the part its column plays, its unit, and whether it is the target that was asked for."""

import re
from enum import StrEnum
from functools import lru_cache

from models.names import tidy


class Role(StrEnum):
    BATCH = "batch"
    SAMPLE = "sample"
    TIME = "time"
    DATE = "date"
    TAG = "tag"  # tells rows apart, but is no name that a laboratory would quote
    PEAK = "peak"  # a result table with a row for each compound


_ID = "(id|no|nr|number|name|code)?"
_ROLES = {
    Role.BATCH: f"(batch|lot|run|charge){_ID}|(生产)?批(号|次|次号|次编号)?",
    Role.SAMPLE: (
        f"(sample|probe|fraction|file){_ID}|inj(ection)?name|id"
        "|(样品|样本|试样|流分|馏分)(号|编号|名|名称|id)?|编号|管号|文件名|进样名称?"
    ),
    Role.TIME: (
        "(sampl(e|ing)|draw|collection|elution|elapsed|run|process|clock|date|dateand)?time(stamp|point|ofday)?"
        "|t|elapsed|clock|sampled(at)?|drawn|(uhr)?zeit|(取样|采样|洗脱|日期)?(时间|时刻)点?"
    ),
    Role.DATE: "(sampl(e|ing))?date|datum|(取样|采样)?日期",
    Role.TAG: f"(scan|index|row|vial|inj|injection|rep|replicate|campaign|set){_ID}|no|nr|unnamed0|序号|进样(号|次数)?",
    Role.PEAK: "(peak|compound|component|analyte)(name)?|name|(峰|化合物|组分|成分)(名|名称)?|名称",
}
MINUTES_PER = {
    **dict.fromkeys(["ms", "msec"], 1 / 60_000),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds", "秒"], 1 / 60),
    **dict.fromkeys(["min", "mins", "minute", "minutes", "分", "分钟"], 1.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours", "小时"], 60.0),
    **dict.fromkeys(["d", "day", "days", "天"], 1440.0),
}
UNIT = r"[mμunk]?(?:g|mol)\s?(?:[/_·.*]|_per_)?\s?(?:100\s?)?[mμudk]?[lg](?:\^?-1)?|[mμu]m|ppm|ppb|%"
_UNIT_AT_END = re.compile(rf"(.+?)(?:[\s_/,]+(?:in\s)?|(?<=[^\x00-\x7f]))({UNIT}|{'|'.join(MINUTES_PER)})", re.I)
_BRACKETED = re.compile(r"(.+?)\s*[(\[【]([^()\[\]]*)[)\]】]")
_SYNONYMS = {
    "salviolb": "salvianolic(acid)?b|sal(v|acid)?b|sab|lithosperm(icacid|ate)b|丹(参)?酚酸[b乙]|丹[酚]?b",
    "totalsolids": "(total)?(dissolved)?solids?|ts|dry(matter|residue|weight)|总?固(体|形物|含|含量|体物)|干膏",
}
_FILLER = re.compile("concentration|conc|content|amount|assay|result|hplc|mean|average|含量|质量浓度|浓度|结果|平均值?")
_REPLICATE = re.compile(r"(inj|injection|rep|replicate|run|进样|平行|第)?\d(针|次)?")


def squashed(text: str) -> str:
    """Only the letters and digits, in one case."""
    return re.sub(r"[\W_]", "", tidy(text).casefold())


@lru_cache(maxsize=1024)
def name_and_unit(header: str) -> tuple[str, str]:
    """Split "Salviol B (mg/mL)", "salviol_b_mg_ml" or "t/min"."""
    header = tidy(header)[:200]
    found = _BRACKETED.fullmatch(header) or _UNIT_AT_END.fullmatch(header)
    # In "Sample D" or "compound_s" the letter is part of the name.
    if not found or (found[2].lower() in MINUTES_PER and not _names_time(found[1])):
        return header, ""
    return found[1], re.sub(r"(?<=g)(_per_|_|)(?=[mμud]?l$)", "/", found[2].strip(), flags=re.I)


def _names_time(name: str) -> bool:
    return bool(re.fullmatch(f"({_ROLES[Role.TIME]})({'|'.join(MINUTES_PER)})?", squashed(name)))


@lru_cache(maxsize=1024)
def role(header: str) -> Role | None:
    name, unit = name_and_unit(header)
    if minutes_per_unit(header):
        return Role.TIME
    if re.fullmatch(f"{UNIT}|°?[CK]", unit):
        return None  # "T (°C)" is no time, and "Sample (mg/mL)" no name
    return next((role for role, words in _ROLES.items() if re.fullmatch(words, squashed(name))), None)


def minutes_per_unit(header: str) -> float | None:
    """The unit of "time_h", "Time (s)", "timeMin" or plain "minutes"."""
    name, unit = name_and_unit(header)
    if unit.lower() in MINUTES_PER:
        return MINUTES_PER[unit.lower()]
    # Run together, a unit needs a few letters: TS is total solids, not t in seconds.
    found = re.fullmatch(f"(?:{_ROLES[Role.TIME]})??(?P<unit>{'|'.join(MINUTES_PER)})", squashed(name))
    return MINUTES_PER[found["unit"]] if found and len(found[0].encode()) > 2 and found[0] != "times" else None


def likeness(target: str, header: str) -> int:
    """3 for the very name, 2 for a respelling, 1 for a synonym or a numbered replicate, 0 for anything else."""
    if header == target:
        return 3
    wanted, names = squashed(name_and_unit(target)[0]), (squashed(name_and_unit(header)[0]), squashed(header)[:200])
    if not wanted:
        return 0
    if wanted in names:
        return 2
    replicate = f"({_REPLICATE.pattern})?" * (len(wanted) > 2)  # x1 is a variable of its own, not a replicate of x
    # A header may give the name in two languages.
    pattern = f"({_spellings(wanted)}){{1,2}}{replicate}"
    return 1 if any(re.fullmatch(pattern, _FILLER.sub("", name)) for name in names) else 0


def _spellings(wanted: str) -> str:
    for name, synonyms in _SYNONYMS.items():
        if re.fullmatch(f"{name}|{synonyms}", wanted):
            return f"{name}|{synonyms}"
    return re.escape(wanted)


def replicate_number(header: str) -> str | None:
    """The 2 of "Salviol B inj 2 (mg/mL)" or "Salviol B (2)"."""
    name, unit = name_and_unit(header)
    found = re.search(r"(\d)(针|次)?$", squashed(header if _REPLICATE.fullmatch(squashed(unit)) else name))
    return found[1] if found else None
