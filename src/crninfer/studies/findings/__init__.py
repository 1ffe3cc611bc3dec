"""What each figure of the workflow found, in words from its tables, and the page that shows them.

A module holds a study. A function in it is named after the figure's caption file, and reads tables by name.
"""
