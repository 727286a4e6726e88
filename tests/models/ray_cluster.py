"""Run inside a network namespace of its own: a real Ray with two workers, one killed midway."""

import subprocess
import sys

from ray.cluster_utils import Cluster

from caselight import Library

folder, table = sys.argv[1:]
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
small = {"object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1"}
cluster = Cluster(
    initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small}
)
try:
    workers = [cluster.add_node(num_cpus=1, **small) for _ in range(2)]

    def kill_one_midway(task, done, total):
        if task == "Reading" and done == total // 2:
            cluster.remove_node(workers.pop(), allow_graceful=False)

    Library(folder, cluster=cluster.address).train(
        features="pixels", drafter_features="pixels", grader="ridge"
    )
    there = Library(folder, cluster=cluster.address, progress=kill_one_midway).read(table)
    assert len(workers) == 1
    assert there == Library(folder).read(table)
    print(len(there), "readings are the same")
finally:
    cluster.shutdown()
