"""A small Django site: users log in, keep their expenses in SQLite, and convert them at a rate from another service.

python wallet.py PORT
"""

import json
import os
import sys
from urllib.request import urlopen

import django
from django.conf import settings

PAGES = {
    "form.html": '<form method="post">{% csrf_token %}\n{{ form }}\n</form>\n',
    "expenses.html": """<h1>{{ user }}</h1>
{% for expense in expenses %}<a href="/expenses/{{ expense.id }}">{{ expense.what }}</a>
{% endfor %}""",
}
settings.configure(
    SECRET_KEY="only for this example",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    USE_TZ=True,
    LOGIN_URL="/login",
    LOGIN_REDIRECT_URL="/expenses",
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],  # quick, as test settings usually are
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "wallet.db"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "OPTIONS": {"loaders": [("django.template.loaders.locmem.Loader", PAGES)]},
        }
    ],
)
django.setup()

# Django's models can be imported only once it is set up.
# ruff: noqa: E402
from django.contrib.auth import views
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.views.decorators.csrf import csrf_exempt


class Expense(models.Model):
    id = models.AutoField(primary_key=True)
    owner = models.ForeignKey(User, models.CASCADE)
    what = models.TextField()
    cents = models.IntegerField()

    class Meta:
        app_label = "wallet"


@csrf_exempt
def users(request):
    given = json.loads(request.body)
    if User.objects.filter(username=given["name"]).exists():
        return JsonResponse({"error": "that name is taken"}, status=409)
    User.objects.create_user(given["name"], password=given["password"])
    return JsonResponse({"name": given["name"]}, status=201)


@csrf_exempt
def api_login(request):
    from django.contrib.auth import authenticate, login

    given = json.loads(request.body)
    if (user := authenticate(username=given["name"], password=given["password"])) is None:
        return JsonResponse({"error": "wrong name or password"}, status=401)
    login(request, user)
    return JsonResponse({"csrf_token": get_token(request)})


@login_required
def expenses(request):
    if request.method == "POST":
        made = Expense.objects.create(owner=request.user, **json.loads(request.body))
        return JsonResponse({"id": made.id}, status=201)
    return render(request, "expenses.html", {"user": request.user, "expenses": request.user.expense_set.all()})


@login_required
def expense(request, number):
    found = get_object_or_404(Expense, id=number, owner=request.user)
    if request.method == "DELETE":
        found.delete()
        return HttpResponse(status=204)
    rate = 1
    if currency := request.GET.get("in"):
        with urlopen(f"{os.environ['RATES_URL']}/rates/{currency}") as answer:
            rate = json.load(answer)["rate"]
    return JsonResponse({"what": found.what, "cents": round(found.cents * rate)})


urlpatterns = [
    path("users", users),
    path("api/login", api_login),
    path("login", views.LoginView.as_view(template_name="form.html")),
    path("logout", views.LogoutView.as_view(next_page="/login")),
    path("expenses", expenses),
    path("expenses/<int:number>", expense),
]

if __name__ == "__main__":
    with connection.schema_editor() as editor:
        for model in (User, Session, Expense):
            editor.create_model(model)
    run("127.0.0.1", int(sys.argv[1]), get_wsgi_application(), threading=True)
