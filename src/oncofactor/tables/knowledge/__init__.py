"""The layouts of networks and differential tables, whether they were read from files or built in Python."""
