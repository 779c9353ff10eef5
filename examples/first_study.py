"""A first study: python examples/first_study.py ud:2.0/hu ud:2.0/vi ud:2.0/ta ud:2.0/lv"""

import sys

import mojiscope

study = mojiscope.study(sys.argv[1:], out="first-study", seeds=2)

print(study.summary[["corpus", "probe", "mean_word_length", "influence", "low", "high"]])
print(*study.findings, sep="\n")
print("Report:", study.report)
