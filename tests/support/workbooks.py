"""Small xlsx files, made from the XML of their rows."""

import io
import zipfile

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def links(*pairs):
    items = (f'<Relationship Id="r{n}" Type="{LINKS}/{kind}" Target="{to}"/>' for n, (kind, to) in enumerate(pairs))
    return f"<Relationships>{''.join(items)}</Relationships>"


def workbook(*sheets, settings="", sheet_bytes=0):
    """Each sheet is the XML of its rows. The styles from 1 are a date, a date and time, and a five-digit code."""
    parts = {
        f"xl/s{n}.xml": f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>'
        for n, rows in enumerate(sheets)
    }
    listed = "".join(f'<sheet name="S{n}" r:id="r{n}"/>' for n in range(len(sheets)))
    parts["_rels/.rels"] = links(("officeDocument", "xl/workbook.xml"))
    parts["xl/workbook.xml"] = f'<workbook xmlns:r="{LINKS}">{settings}<sheets>{listed}</sheets></workbook>'
    targets = [("worksheet", f"s{n}.xml") for n in range(len(sheets))]
    parts["xl/_rels/workbook.xml.rels"] = links(*targets, ("styles", "/xl/styles.xml"), ("sharedStrings", "text.xml"))
    parts["xl/text.xml"] = "<sst><si><r><t>R&amp;</t></r><r><t>D_x000A_&#233;</t></r><rPh><t>no</t></rPh></si></sst>"
    parts["xl/styles.xml"] = (
        '<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[$-409]d/m/yy\\ h:mm"/>'
        '<numFmt numFmtId="165" formatCode="00000"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/>'
        '<xf numFmtId="164"/><xf numFmtId="165"/></cellXfs></styleSheet>'
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in parts.items():
            with archive.open(name, "w") as part:
                room = (sheet_bytes if name == "xl/s0.xml" else 0) - part.write(xml.encode())
                # In pieces, since a child's peak memory includes this process's.
                for left in range(room, 0, -(1 << 20)):
                    part.write(b" " * min(left, 1 << 20))
    return buffer.getvalue()
