"""Twenty long, made-up supply contracts. Each has three key terms of its own, buried in wording that all share."""

import random
import textwrap
from pathlib import Path

_NAMES = """Alder Freight Ltd; Birchwood Analytics Inc.; Cobalt Packaging GmbH; Dunmore Catering LLP; Elmstead Glass
Ltd; Fenwick Print Co.; Garnet Security Ltd; Harrow Textiles Inc.; Ivel Plastics Ltd; Juniper Hosting
LLC; Kestrel Couriers Ltd; Larch Timber Oy; Marlow Chemicals Inc.; Nettle Design Ltd; Osprey Marine AS;
Pinfold Cleaning Ltd; Quarry Lane Stone Ltd; Rowan Electrical Inc.; Sorrel Foods BV; Tamarisk Travel Ltd"""
SUPPLIERS = _NAMES.replace("\n", " ").split("; ")

CLAUSES = {
    "Definitions": "In this Agreement, Confidential Information means all information that one party discloses to the "
    "other and that a reasonable person would regard as confidential. A Business Day is any day other than a Saturday, "
    "a Sunday or a public holiday in London. Headings are for convenience and do not affect interpretation.",
    "Supply": "{S} shall supply the Goods and Services with the skill and care expected of an experienced provider. "
    "{S} shall obtain every licence that the supply requires and keep it in force. No order binds the Customer until "
    "an authorised officer has confirmed it in writing.",
    "Delivery": "Risk in the Goods passes on delivery, and title passes on payment in full. The Customer may reject "
    "Goods that do not conform by notice given within 14 days of delivery. {S} shall collect rejected Goods at its own "
    "cost and replace them without undue delay.",
    "Invoices": "Each invoice shall state the order number and describe what was supplied. All sums are exclusive of "
    "value added tax, which is payable in addition. Interest on an undisputed late sum accrues at 4% a year above the "
    "base rate. The Customer may set off against any invoice a sum that {S} owes to it.",
    "Warranties": "Each party warrants that it has full power to enter into this Agreement and to perform it. {S} "
    "warrants that the Goods are free from defects in design, material and workmanship. All other warranties are "
    "excluded to the fullest extent that the law allows.",
    "Confidentiality": "Each party shall keep the other's Confidential Information secret and use it only to perform "
    "this Agreement. It may disclose that information to advisers who need it and who are bound by like duties. This "
    "duty continues for five (5) years after the Agreement ends.",
    "Data": "{S} shall process personal data only on the documented instructions of the Customer. It shall report any "
    "breach of security within 72 hours of learning of it. At the end of the supply it shall return or destroy all "
    "such data, as the Customer chooses.",
    "Insurance": "{S} shall keep in force public liability insurance of at least £5,000,000 with a reputable insurer. "
    "It shall show a certificate of that insurance whenever the Customer reasonably asks. The insurance does not "
    "relieve it of any liability under this Agreement.",
    "Liability": "Nothing in this Agreement limits liability for death or injury caused by negligence, or for fraud. "
    "Neither party is liable for any indirect or consequential loss, however it arises. Each party shall take "
    "reasonable steps to mitigate its loss, subject to Section {N}.",
    "Termination": "Either party may end this Agreement if the other commits a material breach and fails to remedy it. "
    "Termination does not affect rights that have accrued before it. On termination {S} shall promptly return all "
    "property of the Customer that it holds.",
    "Force majeure": "Neither party is in breach for a delay caused by events beyond its reasonable control. The "
    "affected party shall tell the other as soon as it can and work to resume performance. If the delay lasts more "
    "than 90 days, either party may end the affected order.",
    "Notices": "A notice must be in writing and sent to the registered office of the party that it is for. A posted "
    "notice is treated as received at 9:00 on the second Business Day after posting. This clause does not apply to "
    "the service of legal proceedings.",
    "Assignment": "{S} may not assign or subcontract its obligations without the written consent of the Customer. It "
    "remains answerable for the acts of any subcontractor as if they were its own. No one other than a party may "
    "enforce any term of this Agreement.",
    "Audit": "{S} shall keep complete records of the supply and let the Customer inspect them on reasonable notice. "
    "An inspection shall take place in working hours and disturb its business as little as possible. Any overcharge "
    "that it reveals shall be repaid at once.",
    "Disputes": "The parties shall first refer any dispute to their senior managers, who shall meet in good faith. If "
    "that fails they shall attempt mediation before they begin proceedings. Either may seek urgent relief from a court "
    "at any time.",
    "General": "This Agreement is the whole agreement between the parties and replaces all earlier ones. A variation "
    "takes effect only if both parties sign it. A delay in using a right does not waive it. If a provision is found "
    "invalid, the rest continue in force.",
}
# Ways in which a key term can be hidden: a form that every contract fills in, or a clause that only one or two have.
FORMS = [
    (
        "The total liability of {S} under this Agreement shall not exceed {}.",
        lambda r: f"${r.randrange(11, 990) * 5000:,}",
    ),
    (
        "Unless it is ended sooner, this Agreement expires on {}.",
        lambda r: f"{r.randint(1, 28)} March {r.randint(2027, 2035)}",
    ),
]
OWN = [
    ("A change of control of {S} obliges it to pay a fee of {}.", "EUR 412,500"),
    ("Prices rise on each anniversary by no more than {}.", "3.75%"),
    ("The Customer may leave for convenience on {} of written notice.", "forty-five (45) days"),
    ("The courts of {} have exclusive jurisdiction.", "New South Wales"),
    ("Source code is held in escrow by {}.", "Wexford Trust Company"),
    ("The parties agree that {}.", "no competitor of the buyer may be served from the same site"),
    ("Daily stock reports are uploaded to {}.", "/srv/exchange/stock/daily.csv"),
    ("Each hour of outage earns a credit of {}.", "US$1,250"),
    ("The key person, who may not be replaced, is {}.", "Ines Okafor-Lund"),
    ("The first review of prices takes place on {}.", "September 30, 2028"),
]


def write_contracts(folder, count=20, seed=0):
    """Write the contracts, as Markdown and as wrapped plain text. Returns each file's name with its key terms."""
    chance, written = random.Random(seed), {}
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        supplier = SUPPLIERS[number % len(SUPPLIERS)]
        terms = [(form, value(chance)) for form, value in FORMS] + [OWN[number % len(OWN)]]
        clauses = [[name, *text.split(". ")] for name, text in CLAUSES.items() if chance.random() > 0.1]
        for form, value in terms:
            clause = chance.choice(clauses)
            clause.insert(chance.randint(1, len(clause) - 1), form.replace("{}", value).removesuffix("."))
        plain = number % 2
        parts = [
            f"{'' if plain else '# '}Supply agreement with {supplier}",
            f"This Agreement is made between Northgate Stores plc (the Customer) and {supplier} (the Supplier).",
        ]
        for part in ("Main terms", "Terms for Goods", "Terms for Services"):
            for name, *sentences in clauses:
                text = ". ".join(sentences if part == "Main terms" else CLAUSES[name].split(". "))
                text = f"{len(parts)}.1 " + text.format(S=supplier.split()[0], N=len(parts) - 1)
                parts.append(
                    f"{name.upper()}\n\n{textwrap.fill(text, 78)}" if plain else f"## {part}: {name}\n\n{text}"
                )
        name = f"{supplier.split()[0].lower()}-{number}"
        Path(folder, name + (".txt" if plain else ".md")).write_text("\n\n".join(parts) + "\n", encoding="utf-8")
        written[name] = [value for _, value in terms]
    return written
