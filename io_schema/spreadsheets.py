"""What a spreadsheet leaves in the text files that it saves."""

import re

SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|SPILL|VALUE)!)")  # a lost number, not a comment
