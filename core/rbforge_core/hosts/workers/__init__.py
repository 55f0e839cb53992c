"""Runs, batches and goals on other machines, through Celery on Redis or Valkey.

Celery hands a signed job to a worker, which then talks to the submitter over a channel of their own. The
submitter has the ledger, so it decides what may start. The broker is trusted only to deliver messages.
"""
