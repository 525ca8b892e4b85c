"""The first index of 3 GB of transcripts against that of 300 MB. Needs 4 GB of free disk."""

from pathlib import Path

from benchmarks import corpus
from benchmarks.bench_index import first_index, first_index_memory
from benchmarks.measure import new_repository, report


def run(scratch, data):
    if not corpus.has_data(data, "transcripts"):
        return
    projects = [new_repository(scratch / f"project-{number}") for number in range(corpus.PROJECTS)]
    cpu, memory = {}, {}
    for megabytes in (300, 3000):
        sessions = corpus.build(data, Path.home(), projects, megabytes)
        cpu[megabytes] = first_index(projects[0], sessions).cpu
        memory[megabytes] = first_index_memory(projects[0])
        report(f"first index of {megabytes:,} MB, CPU", cpu[megabytes], "s")
        report(f"first index of {megabytes:,} MB, peak memory", memory[megabytes], "MiB")
    report("CPU for ten times the transcripts", cpu[3000] / cpu[300], "x", at_most=11)
    report("memory for ten times the transcripts", memory[3000] / memory[300], "x", at_most=1.1)
