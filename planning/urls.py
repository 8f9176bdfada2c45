from django.urls import path

from planning.views import downloads

urlpatterns = [
    path("media/<str:token>/<str:file_name>", downloads.download, name="media"),
]
