# FORWARD
from onward.project import git
from onward.project.root import Project


def user_name(project: Project) -> str:
    try:
        return git.Refs(project).user
    except git.GitError:
        return ""
