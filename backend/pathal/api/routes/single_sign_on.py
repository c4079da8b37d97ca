"""Signing in through the organisation's OpenID Connect provider. It creates no accounts."""

import hashlib
import logging
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import anyio
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.middleware.sessions import SessionMiddleware

from pathal.api.routes.accounts import sign_in_as
from pathal.core.errors import NotFoundError, NotSignedInError, PathalError
from pathal.core.schemas import Output
from pathal.core.settings import Settings
from pathal.platform.accounts.invitations import account_of

router = APIRouter(prefix="/sso", tags=["accounts"])

_STATE_SECONDS = 600

logger = logging.getLogger(__name__)


class SingleSignOn(Output):
    enabled: bool


def set_up(app: FastAPI, settings: Settings) -> None:
    app.state.provider = None
    if settings.oidc_issuer is None:
        return
    if not (settings.oidc_client_id and settings.oidc_client_secret and settings.public_url):
        raise PathalError(
            "Single sign-on needs PATHAL_OIDC_CLIENT_ID, PATHAL_OIDC_CLIENT_SECRET "
            "and PATHAL_PUBLIC_URL as well as PATHAL_OIDC_ISSUER."
        )
    from authlib.integrations.starlette_client import OAuth

    secret = settings.oidc_client_secret.get_secret_value()
    app.state.provider = OAuth().register(
        "provider",
        client_id=settings.oidc_client_id,
        client_secret=secret,
        server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256"},
    )
    # It holds the state, nonce and verifier while the browser is away.
    app.add_middleware(
        SessionMiddleware,
        secret_key=hashlib.sha256(f"pathal sign-in state {secret}".encode()).hexdigest(),
        session_cookie="pathal_sso",
        max_age=_STATE_SECONDS,
        https_only=settings.public_url.startswith("https:"),
    )


@router.get("")
async def get_single_sign_on(request: Request) -> SingleSignOn:
    return SingleSignOn(enabled=request.app.state.provider is not None)


@router.get("/start", include_in_schema=False)
async def start_single_sign_on(request: Request) -> Response:
    provider = _provider(request)
    base = request.app.state.database.settings.public_url.rstrip("/")
    try:
        away: Response = await provider.authorize_redirect(request, f"{base}/api/v1/sso/callback")
    except Exception:
        logger.exception("The sign-in provider cannot be reached")
        return _back_with("Your organisation's sign-in service cannot be reached.")
    return away


@router.get("/callback", include_in_schema=False)
async def finish_single_sign_on(request: Request) -> Response:
    provider = _provider(request)
    try:
        token = await provider.authorize_access_token(request)
        claims = token["userinfo"]  # Authlib's name for the ID token's claims.
    except Exception:  # The provider, the network and the token's checks each have their own.
        logger.exception("Single sign-on failed")
        return _back_with("Signing in through your organisation failed. Try again.")
    claim = request.app.state.database.settings.oidc_name_claim
    name = _name_in(claims, claim) or _name_in(await _user_info(provider, token), claim)
    subject = f"{claims['iss']} {claims['sub']}"
    response = RedirectResponse("/", status_code=303)

    def sign_in() -> None:
        with request.app.state.database.transaction() as session:
            sign_in_as(session, request, response, account_of(session, subject, name))

    try:
        await anyio.to_thread.run_sync(sign_in)
    except NotSignedInError as error:
        return _back_with(str(error))
    return response


def _name_in(claims: Mapping[str, Any], claim: str) -> str | None:
    """An email address counts only if the same claims say that it is verified."""
    # Entra ID has a claim of its own, and some providers send a truth value as text.
    verified = claims.get("email_verified", claims.get("xms_edov")) in (True, "true", "1")
    return str(claims[claim]) if claims.get(claim) and (verified or claim != "email") else None


async def _user_info(provider: Any, token: Mapping[str, Any]) -> Mapping[str, Any]:
    """Okta and Authelia keep most claims out of the ID token, and give them here."""
    try:
        claims: Mapping[str, Any] = await provider.userinfo(token=token)
    except Exception:  # Whoever has signed in before needs none of them.
        logger.exception("The sign-in provider's UserInfo endpoint failed")
        return {}
    return claims if claims.get("sub") == token["userinfo"]["sub"] else {}


def _provider(request: Request) -> Any:
    if request.app.state.provider is None:
        raise NotFoundError("Single sign-on is not set up.")
    return request.app.state.provider


def _back_with(message: str) -> Response:
    return RedirectResponse(f"/#sso-error={quote(message)}", status_code=303)
