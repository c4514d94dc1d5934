"""Tell what a row is, and refuse rows that are something other than the options say."""
