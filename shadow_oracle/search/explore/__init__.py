"""`shadow explore` and `shadow try`: invents inputs, and reports one for each cause of a difference.

manual, vocabulary     what the program says of itself
cases, traits          an input as a list of parts, and what is notable about it
command_lines, requests, texts, values, safety     new inputs, and which are never run
corpus, reach          the inputs that are worth building on, and the changed lines that they ran
pairs, noise, signs    an input on both sides, and what its differences point to
shrinking, findings    from a difference to one small input for its cause
stalls                 what makes the program hang, and is no longer worth a run
searching, crew, reuse     the loop that joins them, its workers and their folders
drafting, examples, reporting     inputs as cells, and the usual report of them
exploring, trying      the two commands
"""
