"""Every verb through Python, the command line and the browser, at a usual size and ten times that.

python -m benchmarks.everyday DATA_FOLDER [NAME ...]

Results and libraries are kept in benchmarks/out/everyday. With no NAME it times what has no result
yet, so delete that folder to begin afresh. A NAME is an action, an interface, or both, as in
"browser:sign", and is timed again. "prepare" only builds the libraries, on a machine that need not
be quiet.
"""
