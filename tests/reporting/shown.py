"""A result as its reader sees it."""

import html
import re
from dataclasses import replace

from crninfer.reporting.html.report import report_html
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.terminal import show


def page(result):
    return report_html(Comparison(result, result.roll))


def words(result):
    body = re.sub(
        r'<wbr>|<span class="(?:tight|long)">([^<]*)</span>', r"\1", page(result).split("<body>")[1]
    )
    assert not re.search(r"\b(nan|inf|None)\b", body)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def printed(result, capsys):
    show(result)
    return " ".join(capsys.readouterr().out.split())


def with_best(result, **fields):
    return replace(result, networks=(replace(result.best, **fields), *result.networks[1:]))


def ring(species, reactions):
    return [f"X{j % species} -> X{(j + 1 + j // species) % species}; 0.3" for j in range(reactions)]
