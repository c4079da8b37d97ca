import html
import re


def tables_of(page):
    """Each table's rows by their first cell, under the table's first heading."""
    tables = {}
    for table in re.findall(r"<table.*?</table>", page, re.DOTALL):
        header, *rows = (
            [html.unescape(cell) for cell in re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row)]
            for row in re.findall(r"<tr>.*?</tr>", table)
        )
        tables[header[0]] = {name: cells for name, *cells in rows}
    return tables


def value(cell):
    return float(cell.split()[0].replace("−", "-"))


def report_of(study, **params):
    response = study.admin.send("GET", "report", **params)
    assert response.headers["content-disposition"].startswith("attachment"), response.text
    return response.text
