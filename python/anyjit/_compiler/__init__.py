"""The compiler's Python side: the answers to its questions, LLVM, and the wording of its reports."""
