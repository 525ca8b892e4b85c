"""What 0.1.0 left in hosts' settings. Connecting again renews it, and disconnecting removes it."""

# How a hook command ended on Windows. Stock PowerShell cannot parse it.
OLD_HOOK_GUARDS = ("|| exit 0",)
# Where the skills went in Codex's own folder. Codex also lists the shared folder, and would show two copies.
OLD_CODEX_SKILLS = "skills"
