"""A whole Django project in one file. Yours needs only the view and its route.

WEBHOOK_SECRETS=... ALLOW_HTTP=1 python -m django runserver --settings examples.django_app
"""

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

import hookwax
from examples.receiving import receiver

ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ROOT_URLCONF = __name__


@csrf_exempt
@require_POST
def webhooks(request: HttpRequest) -> HttpResponse:
    answer = receiver.receive(
        hookwax.Request(
            secure=request.is_secure(),  # Behind a proxy, set SECURE_PROXY_SSL_HEADER.
            method="POST",
            # Django encodes the path anew. If yours has a percent sign, set public_path.
            path=request.get_full_path(),
            headers=list(request.headers.items()),
            body=request.read(hookwax.MAX_BODY_BYTES + 1),  # The signature covers the raw bytes.
        )
    )
    return HttpResponse(answer.body, status=answer.status, headers=answer.headers)


urlpatterns = [path("webhooks", webhooks)]
