import itertools
import string
from collections import Counter, defaultdict, namedtuple

import numpy as np

BASES = "TCAG"
CODONS = dict(
    zip(
        map("".join, itertools.product(BASES, repeat=3)),
        "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG",
    )
)
MASSES = {"H": 1.008, "C": 12.011, "N": 14.007, "O": 15.999, "S": 32.06, "Na": 22.99, "Cl": 35.45}
Atom = namedtuple("Atom", "name residue position")


def open_reading_frames(dna, shortest=3):
    dna = dna.upper()
    reverse = dna.translate(str.maketrans("ACGT", "TGCA"))[::-1]
    found = []
    for strand, seq in (("+", dna), ("-", reverse)):
        for frame in range(3):
            protein = "".join(CODONS[seq[i : i + 3]] for i in range(frame, len(seq) - 2, 3))
            for piece in protein.split("*"):
                if "M" in piece and len(piece) - piece.index("M") >= shortest:
                    found.append((strand, frame, piece[piece.index("M") :]))
    return sorted(found, key=lambda orf: (-len(orf[2]), orf[0]))


def molar_mass(formula):
    stack = [Counter()]
    i = 0
    while i < len(formula):
        c = formula[i]
        i += 1
        if c == "(":
            stack.append(Counter())
            continue
        while c != ")" and i < len(formula) and formula[i].islower():
            c += formula[i]
            i += 1
        start = i
        while i < len(formula) and formula[i].isdigit():
            i += 1
        n = int(formula[start:i] or 1)
        if c == ")":
            for element, k in stack.pop().items():
                stack[-1][element] += k * n
        elif c not in MASSES:
            raise ValueError(f"unknown element {c!r} in {formula}")
        else:
            stack[-1][c] += n
    return round(sum(MASSES[element] * n for element, n in stack[0].items()), 3), stack[0]


def radius_of_gyration(text):
    atoms = []
    for line in text.strip().splitlines():
        if not line.startswith("ATOM"):
            continue
        _, name, residue, *xyz = line.split()
        atoms.append(Atom(name, residue, np.array([float(v) for v in xyz])))
    weights = np.array([MASSES[a.name[0]] for a in atoms])
    positions = np.array([a.position for a in atoms])
    centre = np.average(positions, axis=0, weights=weights)
    rg = np.sqrt(np.average(np.sum((positions - centre) ** 2, axis=1), weights=weights))
    return "%d atoms in %s: Rg = %.2f" % (len(atoms), ", ".join(sorted({a.residue for a in atoms})), rg)


def tf_idf(documents, frequencies):
    tokens = [[w.strip(string.punctuation) for w in doc.lower().split()] for doc in documents]
    for words in tokens:
        frequencies.update(set(words))
    vocabulary = {w: j for j, w in enumerate(sorted(frequencies))}
    matrix = np.zeros((len(documents), len(vocabulary)))
    for i, words in enumerate(tokens):
        for word, n in Counter(words).items():
            matrix[i, vocabulary[word]] = n / len(words) * np.log(len(documents) / frequencies[word])
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    frequencies.clear()
    return matrix @ matrix.T


def assemble(reads, k, graph):
    for read in reads:
        for i in range(len(read) - k + 1):
            kmer = read[i : i + k]
            if kmer[1:] not in graph[kmer[:-1]]:
                graph[kmer[:-1]].append(kmer[1:])
    targets = set(itertools.chain.from_iterable(graph.values()))
    node = next(n for n in graph if n not in targets)
    contig = node
    while graph[node]:
        node = graph[node].pop()
        contig += node[-1]
    return contig


PDB = """
HEADER test
ATOM N GLY 0.0 0.1 0.2
ATOM CA GLY 1.4 0.0 0.0
ATOM O ALA 2.1 1.1 -0.5
END
"""

CASES = [
    (open_reading_frames, "ccatggctaaagtttgatcatgcccgggtttcatagcatgaaacat"),
    (molar_mass, "Na2(SO4)(H2O)10"),
    (radius_of_gyration, PDB),
    (tf_idf, ["The cell divides.", "A cell, a nucleus!", "Stars divide; stars burn."], Counter()),
    (assemble, ["ATGGCG", "GGCGTG", "CGTGCA"], 4, defaultdict(list)),
]
