from annotation.trees import Tree, Word


def tree(text):
    """A tree from `form/head/relation` words."""
    entries = (entry.rsplit("/", 2) for entry in text.split())
    return Tree(tuple(Word(form, form.lower(), "X", head=int(head), deprel=label) for form, head, label in entries))


def changed(original, number, **columns):
    words = list(original.words)
    words[number - 1] = words[number - 1]._replace(**columns)
    return Tree(tuple(words), original.multiwords, original.comments)


OWL = tree("The/2/det owl/3/nsubj eats/0/root mice/3/obj ./3/punct")

GERMAN = """\
# sent_id = eule
# text = Die Eule fliegt zum Turm.
1\tDie\tder\tDET\tART\tCase=Nom|Number=Sing\t2\tdet\t_\t_
2\tEule\tEule\tNOUN\tNN\tCase=Nom|Number=Sing\t3\tnsubj\t3:nsubj\t_
3\tfliegt\tfliegen\tVERB\tVVFIN\t_\t0\troot\t_\t_
3.1\tfliegt\tfliegen\tVERB\t_\t_\t_\t_\t3:conj\t_
4-5\tzum\t_\t_\t_\t_\t_\t_\t_\t_
4\tzu\tzu\tADP\tAPPR\t_\t6\tcase\t_\t_
5\tdem\tder\tDET\tART\tCase=Dat\t6\tdet\t_\t_
6\tTurm\tTurm\tNOUN\tNN\tCase=Dat\t3\tobl\t_\tSpaceAfter=No
7\t.\t.\tPUNCT\t$.\t_\t3\tpunct\t_\t_

"""
