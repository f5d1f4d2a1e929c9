"""An order that is put as a question: "could you please never push to main?", "use pnpm, ok?"."""

import re

_ASKING = re.compile(
    r"(?i)(?P<lead>(?:[\w']+,? ){0,3}?)(?:please,? )?"
    r"(?P<modal>can|could|would|will) (?P<who>you|we)(?: please| pls| kindly| just)* (?P<order>.+)"
)
_TAG = re.compile(r"(?i)(?P<order>.+?), (?:ok|okay|alright|all right|please|will you|would you|got it)")
_MEANT = re.compile(r"(?i)\b(?:please|pls|kindly|from now on|going forward|in (?:the )?future)\b")
_QUESTION_WORD = re.compile(r"(?i)\b(?:why|how|what|when|where|which|who|if|whether)\b")
_WANTS_AN_ANSWER = re.compile(
    r"(?i)(?:(?:always|never|not) )?(?:explain (?:why|how|what)|tell (?:me )?(?:why|how|what|if|whether|the)|remind me"
    r"|(?:check|confirm|remember|recall|find out) (?:why|how|what|when|if|whether)|see|know|trust|rely|assume|ever"
    r"|mind|rather|say|agree|recommend|be able)\b"
)


def as_order(sentence: str) -> str:
    """The order in a sentence that ends with a question mark, or nothing if it may be a real question."""
    if not sentence.endswith("?"):
        return ""
    words = sentence.rstrip("? ")
    if asked := _ASKING.fullmatch(words):
        # "Would you use tabs?" and "can we drop it?" ask for an opinion, unless another word shows what is meant.
        is_request = asked["modal"].lower() in ("can", "could") and asked["who"].lower() == "you"
        is_question = _QUESTION_WORD.search(asked["lead"]) or _WANTS_AN_ANSWER.match(asked["order"])
        if is_question or not (is_request or _MEANT.search(words)):
            return ""
        return asked["lead"] + re.sub(r"(?i)^not\b", "do not", asked["order"])
    tagged = _TAG.fullmatch(words)
    return tagged["order"] if tagged else ""


def may_ask_what_is_possible(sentence: str) -> bool:
    """As "can you always undo a migration?" may, though it has the form of a request."""
    return bool(re.search(r"(?i)\bcan you always\b.*\?$", sentence)) and not _MEANT.search(sentence)
