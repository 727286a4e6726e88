"""Every verb through Python, the command line and the browser, at a usual size and ten times that.

python -m benchmarks.everyday DATA_FOLDER [NAME ...]

The libraries hold 200 and 2,000 `odir` photographs, 10 and 100 of whose visits are signed. A source
of new images has 10 and 100. The first library has the default features. The second has those that
the light install takes at that size, which tune no network and cost less for each image.

Results and libraries are kept in benchmarks/out/everyday. With no NAME it times what has no result
yet, so delete that folder to begin afresh. A NAME is an action, an interface, or both, as in
"browser:sign", and is timed again. "prepare" only builds the libraries, on a machine that need not
be quiet.
"""
