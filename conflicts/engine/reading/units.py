"""Units and number words."""

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
WEEK, MONTH, YEAR = 7 * DAY, 30 * DAY, 365 * DAY

_TABLE: dict[str, dict[str, float]] = {
    "duration": {
        "ms millisecond": 0.001,
        "s sec second 秒 초": 1,
        "min minute 分钟 分 분": MINUTE,
        "h hr hour 小时 時間 시간": HOUR,
        "d day night 天 日 日間 일": DAY,
        "wk week 周 週間 주": WEEK,
        "fortnight": 2 * WEEK,
        "mo month 个月 ヶ月 か月 개월": MONTH,
        "quarter": 3 * MONTH,
        "yr year 年 년": YEAR,
    },
    "size": {
        "byte": 1,
        "kb kilobyte": 1e3,
        "mb megabyte": 1e6,
        "gb gigabyte gig": 1e9,
        "tb terabyte": 1e12,
        "kib": 2**10,
        "mib": 2**20,
        "gib": 2**30,
        "tib": 2**40,
    },
    "percent": {"% percent pct": 1},
    "money": {
        "$ € £ ¥ usd eur gbp dollar euro pound buck 元 円 원": 1,
        "cent pence": 0.01,
    },
    "length": {
        "mm": 0.001,
        "cm": 0.01,
        "metre meter": 1,
        "km kilometre kilometer": 1e3,
        "mile": 1609.34,
    },
    "weight": {"g gram": 1, "kg kilo kilogram": 1e3, "tonne ton": 1e6, "lb": 453.6},
    "volume": {"ml": 0.001, "litre liter": 1},
    "screen length": {"px pixel pt dp": 1},
    "temperature": {"° °c °f degree": 1},
    "speed": {"km/h kph": 1, "mph": 1.609},
}
UNITS = {
    form: (dimension, factor)
    for dimension, units in _TABLE.items()
    for names, factor in units.items()
    for name in names.split()
    for form in ([name, f"{name}s"] if len(name) > 1 else [name])
}
PERIODS = {
    "hourly": HOUR,
    "daily": DAY,
    "nightly": DAY,
    "weekly": WEEK,
    "biweekly": 2 * WEEK,
    "fortnightly": 2 * WEEK,
    "monthly": MONTH,
    "quarterly": 3 * MONTH,
    "annually": YEAR,
    "yearly": YEAR,
}
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS: dict[str, float] = {word: n for n, word in enumerate(_SMALL.split())}
NUMBER_WORDS |= {word: 20 + 10 * n for n, word in enumerate(_TENS.split())}
SCALES = {"dozen": 12, "hundred": 100, "k": 1e3, "thousand": 1e3, "million": 1e6, "billion": 1e9}
TIMES = {"once": 1, "twice": 2}

CJK_DIGITS = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
CJK_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10_000}


def cjk_number(written: str) -> float:
    total = section = digit = 0
    for sign in written:
        if sign in CJK_DIGITS:
            digit = digit * 10 + CJK_DIGITS[sign]
        elif sign == "万":
            total, section, digit = total + (section + digit or 1) * 10_000, 0, 0
        else:
            section, digit = section + (digit or 1) * CJK_SCALES[sign], 0
    return total + section + digit
