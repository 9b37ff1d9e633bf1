from warfast.cli import app

app(prog_name="warfast")
