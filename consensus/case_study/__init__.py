"""Michael Betancourt's chapter "Consensus Modeling", reproduced and explained.

Here the words are the chapter's: an assessment is an item, its state a class, a
reviewer a rater, an answer a rating, fidelity confusion, and calibration data gold.
"""

from consensus.case_study import figures
from consensus.case_study.assessments import Assessments, chapter_data, simulated_data
from consensus.case_study.fitting import fit, short_chains, summarise
from consensus.case_study.page import write
from consensus.case_study.study import Study, run

__all__ = [
    "Assessments",
    "Study",
    "chapter_data",
    "figures",
    "fit",
    "run",
    "short_chains",
    "simulated_data",
    "summarise",
    "write",
]
