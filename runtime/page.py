"""Serves the page."""

from fastapi import APIRouter

router = APIRouter()
