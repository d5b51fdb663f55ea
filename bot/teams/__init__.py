"""Shared mailboxes: approvers, claims, timers and the audit trail."""
